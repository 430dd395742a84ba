# Served as /api/v1/openapi.json. Every route of routes.c is here, and a test holds the two together.
openapi: 3.1.0
info:
  title: pz
  version: '1'
  description: >-
    Runs a project's flows and tasks. Members may be added to any answer. Times are ISO 8601 in UTC.
servers: [{url: /}]
security: [{token: []}]

paths:
  /healthz:
    get:
      summary: Whether the server works
      security: []
      responses:
        '200': {description: It does, content: {text/plain: {schema: {type: string}}}}
        '503': &failure {$ref: '#/components/responses/Failure'}
  /metrics:
    get:
      summary: Figures for Prometheus
      responses:
        '200': {description: The text format, content: {text/plain: {schema: {type: string}}}}
        '401': *failure
  /api/v1/openapi.json:
    get:
      summary: This description
      responses:
        '200': {description: OpenAPI 3.1, content: {application/json: {schema: {type: object}}}}
        '401': *failure

  /api/v1/overview:
    get:
      summary: What has failed, what is going on, and what runs next
      responses:
        '200': {description: The overview, content: {application/json: {schema: {$ref: '#/components/schemas/Overview'}}}}
        '401': *failure

  /api/v1/runs:
    get:
      summary: List runs, newest first
      description: The runs of a job's nodes are among them, with their `parent_id`.
      parameters:
        - {name: kind, in: query, schema: {$ref: '#/components/schemas/RunKind'}}
        - {name: name, in: query, schema: {type: string}}
        - {name: status, in: query, schema: {$ref: '#/components/schemas/RunStatus'}}
        - {name: before, in: query, description: The `next` of the page before, schema: {type: integer, format: int64, minimum: 1}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 500, default: 50}}
      responses:
        '200':
          description: One page
          content:
            application/json:
              schema:
                type: object
                required: [runs, next]
                properties:
                  runs: {type: array, items: {$ref: '#/components/schemas/Run'}}
                  next: {type: [integer, 'null']}
        '400': *failure
        '401': *failure
    post:
      summary: Queue a run
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/RunOrder'}}}}
      responses:
        '202': &queued
          description: It is stored, and waits for its turn
          content: {application/json: {schema: {type: object, required: [id], properties: {id: {type: integer}}}}}
        '400': *failure
        '401': *failure
        '404': *failure
        '413': *failure
        '422': *failure
        '429': *failure
        '503': *failure
  /api/v1/runs/{id}:
    parameters: &run_id [{name: id, in: path, required: true, schema: {type: integer, minimum: 1}}]
    get:
      summary: A run with its nodes, also while it is going
      responses:
        '200': &run {description: The run, content: {application/json: {schema: {$ref: '#/components/schemas/RunDetail'}}}}
        '401': *failure
        '404': *failure
  /api/v1/runs/{id}/events:
    parameters: *run_id
    get:
      summary: Follow a run
      description: >-
        Server-sent events, from the run's first. Each `data` is an event of `pz run --log-format json`; a job
        template's nodes send `node_started` and `node_completed`, with their runs as `childId`. The last has the type `end`, and the Run as its
        data. `Last-Event-ID` resumes.
      responses:
        '200': {description: The stream, content: {text/event-stream: {schema: {}}}}
        '401': *failure
        '404': *failure
        '503': *failure
  /api/v1/runs/{id}/output:
    parameters: *run_id
    get:
      summary: The items that a task has emitted so far, one a line
      parameters:
        - {name: limit, in: query, description: Only the first so many, schema: {type: integer, format: int64, minimum: 1}}
      responses:
        '200': {description: Empty for other kinds of run, content: {application/x-ndjson: {schema: {}}}}
        '400': *failure
        '401': *failure
        '404': *failure
  /api/v1/runs/{id}/cancel:
    parameters: *run_id
    post:
      summary: Stop a run that is queued or going
      responses:
        '202': *run
        '401': *failure
        '404': *failure
        '409': *failure
  /api/v1/runs/{id}/retry:
    parameters: *run_id
    post:
      summary: Queue a new run for what this one left undone
      description: >-
        For a run that failed, was cancelled or was interrupted, and once only. The run of a job's node is retried by
        retrying its `parent_id`.
      responses:
        '202': *queued
        '401': *failure
        '404': *failure
        '409': *failure
        '429': *failure
        '503': *failure

  /api/v1/tasks:
    get:
      summary: List the stored tasks and the files in tasks/
      responses:
        '200':
          description: By name, without their `yaml`
          content: {application/json: {schema: {type: object, required: [tasks], properties: {tasks: {type: array, items: {$ref: '#/components/schemas/Task'}}}}}}
        '401': *failure
        '503': *failure
    post:
      summary: Store a task
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name, yaml]
              additionalProperties: false
              properties: {name: {$ref: '#/components/schemas/Name'}, yaml: {type: string}}
      responses:
        '201': &task {description: The task, content: {application/json: {schema: {$ref: '#/components/schemas/Task'}}}}
        <<: &refusals {'400': *failure, '401': *failure, '409': *failure, '413': *failure, '422': *failure, '503': *failure}
  /api/v1/tasks/validate:
    post:
      summary: Check a task's text
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [yaml]
              additionalProperties: false
              properties:
                yaml: {type: string}
                name: {type: string, description: 'The name that it will have, by which other tasks may run it'}
      responses:
        '200':
          description: The verdict
          content:
            application/json:
              schema:
                type: object
                required: [valid, errors, warnings]
                properties:
                  valid: {type: boolean}
                  errors: &findings {type: array, items: {$ref: '#/components/schemas/Finding'}}
                  warnings: *findings
        '400': *failure
        '401': *failure
        '413': *failure
        '503': *failure
  /api/v1/tasks/{name}:
    parameters: &name [{name: name, in: path, required: true, schema: {type: string, minLength: 1}}]
    get:
      summary: A task, with its text
      responses: {'200': *task, '401': *failure, '404': *failure, '503': *failure}
    put:
      summary: Replace a stored task
      description: A secret that is given as `"********"` stays as it is.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [yaml]
              additionalProperties: false
              properties: {yaml: {type: string}, revision: {$ref: '#/components/schemas/Revision'}}
      responses: {'200': *task, '404': *failure, <<: *refusals}
    delete:
      summary: Delete a stored task that no job template uses
      responses: &deletion {'204': {description: It is gone}, '401': *failure, '404': *failure, '409': *failure, '503': *failure}

  /api/v1/connector-types:
    get:
      summary: Each kind of connector, with a JSON Schema of its options
      responses:
        '200':
          description: Secret options are marked `writeOnly`
          content:
            application/json:
              schema:
                type: object
                required: [types, common]
                properties:
                  types:
                    type: array
                    items:
                      type: object
                      required: [name, summary, schema]
                      properties: {name: {type: string}, summary: {type: string}, schema: {type: object}}
                  common: {type: object, description: The schema of the options that every type takes}
                  errors: *findings
        '401': *failure
        '503': *failure
  /api/v1/connectors:
    get:
      summary: List the stored connectors, and the project's connections
      responses:
        '200':
          description: By name
          content: {application/json: {schema: {type: object, required: [connectors], properties: {connectors: {type: array, items: {$ref: '#/components/schemas/Connector'}}, errors: *findings}}}}
        '401': *failure
        '503': *failure
    post:
      summary: Store a connector, for the slots of tasks
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name, type, config]
              additionalProperties: false
              properties: {name: {$ref: '#/components/schemas/Name'}, type: {type: string}, config: {type: object}}
      responses:
        '201': &connector {description: The connector, content: {application/json: {schema: {$ref: '#/components/schemas/Connector'}}}}
        <<: *refusals
  /api/v1/connectors/{name}:
    parameters: *name
    get:
      summary: A connector, without its secrets
      responses: {'200': *connector, '401': *failure, '404': *failure, '503': *failure}
    put:
      summary: Replace a stored connector
      description: A secret that is given as `********` stays as it is.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [type, config]
              additionalProperties: false
              properties: {type: {type: string}, config: {type: object}, revision: {$ref: '#/components/schemas/Revision'}}
      responses: {'200': *connector, '404': *failure, <<: *refusals}
    delete:
      summary: Delete a stored connector
      responses: *deletion

  /api/v1/job-templates:
    get:
      summary: List the job templates
      responses:
        '200':
          description: By name
          content: {application/json: {schema: {type: object, required: [job_templates], properties: {job_templates: {type: array, items: {$ref: '#/components/schemas/JobTemplate'}}}}}}
        '401': *failure
    post:
      summary: Store a job template
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name, nodes]
              additionalProperties: false
              properties:
                name: {$ref: '#/components/schemas/Name'}
                <<: &job_members
                  description: {type: [string, 'null']}
                  nodes: {type: array, minItems: 1, maxItems: 100, items: {$ref: '#/components/schemas/JobNode'}}
                  schedule: {oneOf: [{$ref: '#/components/schemas/Schedule'}, {type: 'null'}]}
                  on_failure: {oneOf: [{$ref: '#/components/schemas/Webhook'}, {type: 'null'}]}
      responses:
        '201': &job {description: The job template, content: {application/json: {schema: {$ref: '#/components/schemas/JobTemplate'}}}}
        <<: *refusals
  /api/v1/job-templates/{name}:
    parameters: *name
    get:
      summary: A job template, without its secrets
      responses: {'200': *job, '401': *failure, '404': *failure}
    put:
      summary: Replace a job template
      description: A secret that is given as `********` stays as it is.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [nodes]
              additionalProperties: false
              properties: {<<: *job_members, revision: {$ref: '#/components/schemas/Revision'}}
      responses: {'200': *job, '404': *failure, <<: *refusals}
    delete:
      summary: Delete a job template; its runs stay
      responses: *deletion
  /api/v1/schedules/options:
    get:
      summary: What a schedule and a webhook take, for a form
      responses:
        '200':
          description: Two JSON Schemas, and the names of the time zones
          content:
            application/json:
              schema:
                type: object
                required: [schedule, on_failure, timezones]
                properties: {schedule: {type: object}, on_failure: {type: object}, timezones: &texts {type: array, items: {type: string}}}
        '401': *failure
  /api/v1/schedules/preview:
    post:
      summary: The next five times of a schedule
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Schedule'}}}}
      responses:
        '200':
          description: The times
          content: {application/json: {schema: {type: object, required: [times], properties: {times: {type: array, items: &time {type: string, format: date-time}}}}}}
        '400': *failure
        '401': *failure
        '413': *failure
        '422': *failure

  /api/v1/project:
    get:
      summary: The project's graph and state
      responses:
        '200': {description: Also if the project has errors, content: {application/json: {schema: {$ref: '#/components/schemas/Project'}}}}
        '401': *failure
        '503': *failure
  /api/v1/project/preview:
    get:
      summary: Some rows of a source or a pipeline
      parameters:
        - {name: node, in: query, required: true, schema: {type: string, minLength: 1}}
        - {name: run, in: query, description: A run of a flow that staged them. Without it they are computed now from the first rows of each source., schema: {type: integer, format: int64, minimum: 1}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 500, default: 50}}
      responses:
        '200':
          description: As `pz preview --json`
          content:
            application/json:
              schema:
                type: object
                required: [node, columns, rows, total_rows]
                properties:
                  node: {type: string}
                  columns:
                    type: array
                    items: {type: object, required: [name, type, redacted], properties: {name: {type: string}, type: {type: string}, redacted: {type: boolean}}}
                  rows: {type: array, items: {type: array, items: {type: [string, 'null'], description: "Text, so that no digit is lost"}}}
                  total_rows: &count {type: [integer, 'null']}
        '400': *failure
        '401': *failure
        '404': *failure
        '422': *failure
        '503': *failure

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  responses:
    Failure:
      description: >-
        400: the request is malformed. 401: no valid token. 404: no such thing. 409: it exists, has changed, is in use, is
        a file, or is in the wrong state. 413: too large. 422: what it holds is wrong. 429: the queue is full. 503: the
        server is busy or is stopping.
      content:
        application/json:
          schema: {type: object, required: [errors], properties: {errors: *findings}}
  schemas:
    Name: {type: string, pattern: '^[A-Za-z][A-Za-z0-9_-]{0,63}$'}
    Revision: {type: integer, minimum: 1, description: 'Counts the changes. Given with a change, it must still be the latest.'}
    Finding:
      type: object
      required: [code, message, line]
      properties:
        code: &text {type: [string, 'null']}
        message: {type: string}
        hint: {type: string}
        file: {type: string}
        line: *count
        field: {type: string, description: 'The member of the request that is at fault, as in `config.port` or `nodes.0.after`'}

    RunKind: {type: string, enum: [task, flow, job_template]}
    RunStatus: {type: string, enum: [queued, running, success, failed, cancelled, interrupted, skipped]}
    RunOrder:
      type: object
      additionalProperties: false
      oneOf: [{required: [task]}, {required: [flow]}, {required: [job_template]}]
      properties:
        task: {type: string, minLength: 1}
        flow: &flow {type: string, minLength: 1, description: "A flow's name, a node's with all above and below it, or `*` for the whole project"}
        job_template: {type: string, minLength: 1}
        arguments: &arguments {type: object, description: "A task's arguments, or a flow's vars. A job template lays them over those of each node that has the name."}
        job_config: {type: object}
        slots: &slots {type: object, additionalProperties: {type: string}, description: "For a task's slot, the connector of another name"}
        full_refresh: {type: boolean}
    Run:
      type: object
      required: [id, kind, name, status, trigger, created_at, started_at, finished_at, duration_ms, rows, error]
      properties:
        id: {type: integer}
        kind: {$ref: '#/components/schemas/RunKind'}
        name: {type: string}
        status: {$ref: '#/components/schemas/RunStatus'}
        trigger: {type: string, enum: [api, schedule, retry, job]}
        parent_id: {type: integer, description: The job's run that this is a node of}
        retry_of: {type: integer}
        scheduled_for: *time
        created_at: *time
        started_at: &maybe_time {type: [string, 'null'], format: date-time}
        finished_at: *maybe_time
        duration_ms: *count
        rows: {type: [integer, 'null'], description: "Written by a flow's sinks, emitted by a task's last step, or the sum over a job's nodes"}
        error: &error {oneOf: [{$ref: '#/components/schemas/Finding'}, {type: 'null'}]}
    RunDetail:
      allOf:
        - $ref: '#/components/schemas/Run'
        - type: object
          required: [arguments, nodes, findings]
          properties:
            arguments: {type: object, description: Secret ones are `********`}
            engine_run_id: {type: string, description: As `pz runs` lists it}
            retried_by: {type: integer, description: The run that is its retry}
            nodes: {type: array, items: {$ref: '#/components/schemas/RunNode'}}
            findings:
              type: array
              description: The errors that kept it from starting, and its first warnings and notes
              items:
                allOf:
                  - $ref: '#/components/schemas/Finding'
                  - {type: object, required: [level], properties: {level: {enum: [error, warning, note]}}}
            webhook: {type: string, enum: [pending, delivered, failed]}
    RunNode:
      type: object
      required: [name, kind, status, after, started_at, duration_ms, rows, error]
      properties:
        name: {type: string}
        label: {type: string, description: 'Of a source: its connection and entity'}
        kind: &node_kind {type: string, enum: [source, pipeline, check, sink, step, task, flow]}
        status: {type: string, enum: [pending, running, success, failed, skipped, cancelled, interrupted]}
        after: *texts
        started_at: *maybe_time
        duration_ms: *count
        rows: *count
        error: *error
        attempts: {type: integer}
        fused_into: {type: string}
        items_in: {type: integer}
        items_failed: {type: integer}
        run_id: {type: integer, description: Of a job's node}
    Overview:
      type: object
      required: [failed, active, upcoming, recent]
      properties:
        failed: {<<: &runs {type: array, items: {$ref: '#/components/schemas/Run'}}, description: 'The latest run of each task, flow and job template, where that failed or was interrupted'}
        active: *runs
        recent: *runs
        upcoming:
          type: array
          items: {type: object, required: [job_template, at], properties: {job_template: {type: string}, at: *time}}

    Task:
      type: object
      required: [name, origin, description, valid, arguments, slots]
      properties:
        name: {type: string}
        origin: &origin {type: string, enum: [stored, file], description: What is in a file is changed there}
        file: {type: string}
        description: *text
        valid: {type: boolean}
        hides: &hides {type: string, description: 'Of a stored one: a file that has this name too, and is not used'}
        yaml: {type: string, description: 'Each secret is `"********"`. Absent for a file that is no text, or whose secrets cannot be told from the rest.'}
        revision: {$ref: '#/components/schemas/Revision'}
        updated_at: *time
        arguments:
          type: array
          items:
            type: object
            required: [name, type, required]
            properties:
              name: {type: string}
              type: {type: string}
              required: {type: boolean}
              default: {}
              enum: {type: array}
              description: {type: string}
              label: {type: string}
              placeholder: {type: string}
              widget: {type: string}
        slots:
          type: array
          items: {type: object, required: [name, type], properties: {name: {type: string}, type: {type: string}}}
    Connector:
      type: object
      required: [name, type, origin]
      properties:
        name: {type: string}
        type: {type: string}
        origin: *origin
        file: {type: string}
        hides: *hides
        config: {type: object, description: 'Of a stored one. Each secret is `********`, unless it is just a `${NAME}`.'}
        revision: {$ref: '#/components/schemas/Revision'}
        updated_at: *time

    JobNode:
      type: object
      required: [name]
      additionalProperties: false
      oneOf: [{required: [task]}, {required: [flow]}]
      properties:
        name: {$ref: '#/components/schemas/Name'}
        task: {type: string, minLength: 1}
        flow: *flow
        arguments: {type: object}
        job_config: {type: object}
        slots: *slots
        after: *texts
    Schedule:
      type: object
      required: [cron]
      additionalProperties: false
      properties:
        cron: {type: string}
        timezone: {type: string, default: UTC}
        on_missed: {type: string, enum: [run_once, skip], default: run_once}
        paused: {type: boolean, default: false}
    Webhook:
      type: object
      required: [url]
      additionalProperties: false
      properties:
        url: {type: string, description: A secret}
        authorization: {type: string, description: 'A secret, sent as that header'}
    JobTemplate:
      type: object
      required: [name, nodes, revision, updated_at, next_run_at]
      properties:
        name: {type: string}
        <<: *job_members
        revision: {$ref: '#/components/schemas/Revision'}
        updated_at: *time
        next_run_at: *maybe_time

    Project:
      type: object
      required: [name, pz_version, errors, warnings, vars, flows, nodes, watermarks]
      properties:
        name: {type: [string, 'null'], description: Null if the folder has no project.yml}
        pz_version: {type: string}
        errors: *findings
        warnings: *findings
        vars: {<<: *texts, description: Their names}
        flows:
          type: array
          items: {type: object, required: [name, nodes], properties: {name: {type: string}, nodes: *texts}}
        nodes:
          type: array
          description: Parents first
          items:
            type: object
            required: [name, kind, after]
            properties:
              name: {type: string}
              kind: *node_kind
              after: *texts
              label: {type: string, description: "Of a source or a sink: its connection and entity"}
              connector: {type: string}
              file: {type: string}
              sql: {type: string, description: A pipeline's template}
        watermarks:
          type: array
          items:
            type: object
            required: [key, kind, value]
            properties:
              key: {type: string}
              kind: {type: string, enum: [watermark, token, task_cursor]}
              cursor: {type: string}
              type: {type: string}
              value: {type: [string, 'null'], description: "Null for a feed's token, which may be a secret"}
              task: {type: string}
              step: {type: string}
              engine_run_id: {type: string}
