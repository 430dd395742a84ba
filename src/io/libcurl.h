/* io/libcurl.h: the functions of libcurl, which is loaded on first use. */
#pragma once

#include "io/library.h"

/* Its checks are macros around the functions' names, which here are members. */
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#undef curl_easy_setopt
#undef curl_easy_getinfo

typedef struct {
    LIBRARY_POINTER(curl_global_init);
    LIBRARY_POINTER(curl_easy_init);
    LIBRARY_POINTER(curl_easy_setopt);
    LIBRARY_POINTER(curl_easy_perform);
    LIBRARY_POINTER(curl_easy_getinfo);
    LIBRARY_POINTER(curl_easy_reset);
    LIBRARY_POINTER(curl_easy_cleanup);
    LIBRARY_POINTER(curl_easy_strerror);
    LIBRARY_POINTER(curl_getdate);
} CurlCalls;

extern CurlCalls curl;
extern Library libcurl;
