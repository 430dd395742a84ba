#include "telemetry/metrics.h"

#include "telemetry/otlp.h"

enum { NO_SAMPLE = -1 };

static int64_t rows_moved(const NodeResult *node) {
    bool moved = node->connector && node->status == NODE_SUCCESS && !node->provenance;
    return moved && node->rows != ROWS_UNKNOWN ? node->rows : NO_SAMPLE;
}

static int64_t bytes_moved(const NodeResult *node) {
    return node->bytes_read ? node->bytes_read : NO_SAMPLE;
}

static int64_t batches(const NodeResult *node) {
    return node->batches_read ? node->batches_read : NO_SAMPLE;
}

static int64_t duration(const NodeResult *node) {
    return node->attempts ? node->duration_ms : NO_SAMPLE;
}

static int64_t retries(const NodeResult *node) {
    return node->connector && node->attempts ? node->attempts - 1 : NO_SAMPLE;
}

static int64_t one(const NodeResult *node) {
    (void)node;
    return 1;
}

/* Each has a point for each kind of node. */
typedef struct {
    Metric metric;
    int64_t (*sample)(const NodeResult *node);
    bool by_status;
} NodeMetric;

static const NodeMetric node_metrics[] = {
    {{"pz.rows_moved", "{row}", "Rows that sources read and sinks wrote"}, rows_moved},
    {{"pz.bytes_moved", "By", "Bytes that pz's own readers took from sources"}, bytes_moved},
    {{"pz.batches", "{batch}", "Batches in which they took them"}, batches},
    {{"pz.node.duration", "ms", "How long nodes took", .is_histogram = true}, duration},
    {{"pz.node.retries", "{retry}", "Attempts after a node's first"}, retries},
    {{"pz.node.completed", "{node}", "Nodes that ended"}, one, .by_status = true},
};

static const Metric run_completed = {"pz.run.completed", "{run}", "Runs that ended"};
static const Metric run_duration = {"pz.run.duration", "ms", "How long runs took",
                                    .is_histogram = true};

static Attributes run_attributes(Arena *a, const RunResult *run) {
    Attributes attributes = {0};
    PUSH(a, attributes, (Attribute){"pz.run.id", run->id});
    PUSH(a, attributes, (Attribute){"pz.project", run->project_name});
    return attributes;
}

static bool same_texts(Attributes a, Attributes b) {
    for (size_t i = 0; i < a.len; i++)
        if (!text_eq(a.items[i].text, b.items[i].text)) return false;
    return true;
}

static void record(Arena *a, Metric *metric, Attributes attributes, int64_t sample) {
    size_t i = 0;
    while (i < metric->points.len && !same_texts(metric->points.items[i].attributes, attributes))
        i++;
    if (i == metric->points.len) PUSH(a, metric->points, (MetricPoint){attributes});
    PUSH(a, metric->points.items[i].samples, sample);
}

static void put_metric(Buf *out, const RunResult *run, Metric metric) {
    metric.start_us = run->started_at_us;
    metric.end_us = run->finished_at_us;
    if (metric.points.len) otlp_put_metric(out, &metric);
}

static void put_node_metric(Buf *out, const RunResult *run, const NodeMetric *kind) {
    AUTO(Arena) a = {0};
    Metric metric = kind->metric;
    FOR_EACH (node, run->nodes) {
        int64_t sample = kind->sample(node);
        if (sample == NO_SAMPLE) continue;
        Attributes attributes = run_attributes(&a, run);
        PUSH(&a, attributes, (Attribute){"pz.node.kind", node->kind});
        if (kind->by_status)
            PUSH(&a, attributes, (Attribute){"pz.node.status", node_status_name(node->status)});
        record(&a, &metric, attributes, sample);
    }
    put_metric(out, run, metric);
}

static void put_run_metric(Buf *out, const RunResult *run, Metric metric, int64_t sample) {
    Attributes attributes = run_attributes(out->arena, run);
    PUSH(out->arena, attributes, (Attribute){"pz.run.status", run_status_name(run->status)});
    record(out->arena, &metric, attributes, sample);
    put_metric(out, run, metric);
}

Str metrics_of_run(Arena *a, const RunResult *run) {
    Buf out = buf_new(a);
    put_run_metric(&out, run, run_completed, 1);
    put_run_metric(&out, run, run_duration,
                   GREATER(run->finished_at_us - run->started_at_us, 0) / 1000);
    for (size_t i = 0; i < COUNT_OF(node_metrics); i++)
        put_node_metric(&out, run, &node_metrics[i]);
    return buf_str(&out);
}
