#include "io/libcurl.h"

CurlCalls curl;

static const LibrarySymbol symbols[] = {
    LIBRARY_SYMBOL(curl, curl_global_init),  LIBRARY_SYMBOL(curl, curl_easy_init),
    LIBRARY_SYMBOL(curl, curl_easy_setopt),  LIBRARY_SYMBOL(curl, curl_easy_perform),
    LIBRARY_SYMBOL(curl, curl_easy_getinfo), LIBRARY_SYMBOL(curl, curl_easy_reset),
    LIBRARY_SYMBOL(curl, curl_easy_cleanup), LIBRARY_SYMBOL(curl, curl_easy_strerror),
    LIBRARY_SYMBOL(curl, curl_getdate),      {0},
};

static bool start_curl(void) {
    return curl.curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
}

Library libcurl = {"libcurl.so.4", "libcurl4", symbols, start_curl};
