openapi: 3.1.0
info:
  title: gpuherd
  version: "1"
  description: |
    The daemon's API, which `http-api.md` explains. Sizes are bytes, and what is unknown is null. A connection carries one
    request. Later releases add members to answers, so ignore those that you do not know.

    In a stream of server-sent events, each `data` line is JSON of the schema in `x-data`.
  license: {name: MIT, identifier: MIT}
servers:
  - url: http://127.0.0.1:{port}
    description: The portal, while `gpuherd portal` has it open. Every request needs its token.
    variables:
      port: {default: "8470", description: From the link that the command prints.}
  - url: http://gpuherd
    description: The Unix socket `socket` in the state folder. It answers only its own account, and needs no token.
security: [{token: []}, {}]
tags:
  - {name: socket only, description: The portal refuses these with 403.}

paths:
  /v1/daemon:
    get:
      operationId: describeDaemon
      summary: The daemon
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Daemon"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
    delete:
      operationId: stopDaemon
      summary: Stop the daemon, and leave running jobs running
      tags: [socket only]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Daemon"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/portal:
    post:
      operationId: openPortal
      summary: Open the portal, or repeat its link
      tags: [socket only]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                port: {type: [integer, "null"], minimum: 1, maximum: 65535, description: Any free one by default.}
                hosts: {type: array, items: {type: string}, description: Further names that it answers to.}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/PortalLink"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
    delete:
      operationId: closePortal
      summary: Close the portal, and end its token
      tags: [socket only]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/PortalClosed"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/overview:
    get:
      operationId: overview
      summary: The cards, and the current and recent jobs and sweeps
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/live:
    get:
      operationId: live
      summary: The overview, then what changes in it, at least every 2 seconds
      responses:
        "200":
          description: Events named `overview`. The first is whole.
          content: {text/event-stream: {schema: {type: string}, x-data: {$ref: "#/components/schemas/Overview"}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/events:
    get:
      operationId: events
      summary: What happens from now on
      parameters:
        - {name: only, in: query, schema: {type: string}, description: "Kinds with commas, or job, sweep or gpu."}
        - {name: ids, in: query, schema: {type: string}, description: "Ids with commas. A sweep's includes its trials."}
      responses:
        "200":
          description: >-
            Events, each named for its kind. The first is `subscribed`. A reader that falls too far behind gets one named
            `error` as its last.
          content:
            text/event-stream:
              schema: {type: string}
              x-data: {oneOf: [{$ref: "#/components/schemas/Event"}, {$ref: "#/components/schemas/Error"}]}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /metrics:
    get:
      operationId: metrics
      summary: Prometheus metrics
      responses:
        "200":
          description: Version 0.0.4 of the text format.
          content: {text/plain: {schema: {type: string}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/gpus:
    get:
      operationId: gpus
      summary: The cards, freshly read
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Cards"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/gpus/history:
    get:
      operationId: history
      summary: Each card's use over time
      parameters:
        - {name: seconds, in: query, schema: {type: integer, minimum: 1, maximum: 86400, default: 600}}
        - {name: since, in: query, schema: {$ref: "#/components/schemas/Count"}, description: In seconds since 1970.}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/timeline:
    get:
      operationId: timeline
      summary: Which attempts held which cards
      parameters:
        - {name: seconds, in: query, schema: {type: integer, minimum: 1, maximum: 315360000, default: 3600}}
        - {$ref: "#/components/parameters/Since"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Timeline"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/ended:
    get:
      operationId: endedJobs
      summary: A page of ended jobs, the latest first
      parameters:
        - {name: before, in: query, schema: {$ref: "#/components/schemas/Count"}, description: The last page's `next`.}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 200}}
        - {$ref: "#/components/parameters/State"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/EndedJobs"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/curves:
    get:
      operationId: curves
      summary: One metric of many jobs
      parameters:
        - {name: jobs, in: query, required: true, schema: {type: string, pattern: "^[1-9][0-9]*(,[1-9][0-9]*){0,199}$"}}
        - {name: metric, in: query, required: true, schema: {type: string}}
        - {name: points, in: query, schema: {type: integer, minimum: 8, maximum: 2000, default: 64}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Curves"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/jobs:
    get:
      operationId: listJobs
      summary: The unfinished jobs and the 20 that ended last, or all that match
      parameters:
        - {name: all, in: query, schema: {$ref: "#/components/schemas/Switch"}}
        - {$ref: "#/components/parameters/State"}
        - {name: sweep, in: query, schema: {$ref: "#/components/schemas/SweepId"}}
        - {name: queue, in: query, schema: {type: string}}
        - {name: max_waiting, in: query, schema: {$ref: "#/components/schemas/Count"}}
        - {$ref: "#/components/parameters/Since"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Jobs"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
    post:
      operationId: submitJobs
      summary: Queue a job for each command, all or none
      tags: [socket only]
      parameters: [{$ref: "#/components/parameters/Key"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Submission"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Ids"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/jobs/{id}:
    parameters: [{$ref: "#/components/parameters/Job"}]
    get:
      operationId: showJob
      summary: A job
      parameters:
        - {name: at_once, in: query, schema: {$ref: "#/components/schemas/Switch"}, description: Do not wait for git to name the `code` of attempts that have just started.}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/jobs/{id}/log:
    parameters: [{$ref: "#/components/parameters/Job"}]
    get:
      operationId: log
      summary: A piece of an attempt's output
      parameters:
        - {$ref: "#/components/parameters/Attempt"}
        - {name: from, in: query, schema: {$ref: "#/components/schemas/Count"}, description: "An offset. Past the end, it counts as 0."}
        - {name: limit, in: query, schema: {type: integer, minimum: 0, maximum: 4194304, default: 262144}}
        - {name: tail, in: query, schema: {$ref: "#/components/schemas/Switch"}, description: "Of more than `limit` bytes, the last."}
      responses:
        "200":
          description: The bytes, which need not be UTF-8.
          headers:
            Log-From: {required: true, schema: {$ref: "#/components/schemas/Count"}, description: The offset of the first.}
            Log-Size: {required: true, schema: {$ref: "#/components/schemas/Count"}}
          content: {application/octet-stream: {}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/jobs/{id}/curves:
    parameters: [{$ref: "#/components/parameters/Job"}]
    get:
      operationId: jobCurves
      summary: An attempt's metrics and use of its cards
      parameters:
        - {$ref: "#/components/parameters/Attempt"}
        - {name: points, in: query, schema: {type: integer, minimum: 8, maximum: 2000, default: 500}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/JobCurves"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/jobs/{id}/replay:
    parameters: [{$ref: "#/components/parameters/Job"}]
    post:
      operationId: replay
      summary: Queue a new job that repeats it alone
      tags: [socket only]
      parameters: [{$ref: "#/components/parameters/Key"}]
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {client: {$ref: "#/components/schemas/Client"}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Ids"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/jobs/{id}/script:
    parameters: [{$ref: "#/components/parameters/Job"}]
    post:
      operationId: script
      summary: A shell script that repeats it without gpuherd
      tags: [socket only]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Script"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/sweeps:
    get:
      operationId: listSweeps
      summary: All sweeps
      responses:
        "200":
          description: By id.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Sweep"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
    post:
      operationId: submitSweep
      summary: Start a sweep
      tags: [socket only]
      parameters: [{$ref: "#/components/parameters/Key"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/SweepSubmission"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Ids"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/sweeps/{id}:
    parameters: [{$ref: "#/components/parameters/Sweep"}]
    get:
      operationId: showSweep
      summary: A sweep
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Sweep"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/sweeps/{id}/results:
    parameters: [{$ref: "#/components/parameters/Sweep"}]
    get:
      operationId: results
      summary: Its ranking, front and importance
      parameters: [{name: top, in: query, schema: {type: integer, minimum: 0, default: 10}}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Results"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/sweeps/{id}/points:
    parameters: [{$ref: "#/components/parameters/Sweep"}]
    get:
      operationId: points
      summary: Its search, and every point in the order drawn
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Points"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/sweeps/{id}/board:
    parameters: [{$ref: "#/components/parameters/Sweep"}]
    get:
      operationId: board
      summary: Its trials in brief, for charts
      parameters: [{$ref: "#/components/parameters/Since"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Board"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/sweeps/{id}/export:
    parameters: [{$ref: "#/components/parameters/Sweep"}]
    get:
      operationId: export
      summary: Its trials as `gpuherd export` prints them
      parameters: [{name: format, in: query, schema: {enum: [csv, json], default: csv}}]
      responses:
        "200":
          description: By id.
          content:
            text/csv: {schema: {type: string}}
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Job"}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/sweeps/{id}/tuner:
    parameters: [{$ref: "#/components/parameters/Sweep"}]
    get:
      operationId: followSweep
      summary: What its tuner must know, as docs/tuners.md describes
      tags: [socket only]
      parameters:
        - {name: owner, in: query, schema: {type: string}, description: "With 1, losing the connection cancels the sweep."}
      responses:
        "200":
          description: Events named `tuner`.
          content: {text/event-stream: {schema: {type: string}, x-data: {$ref: "#/components/schemas/TunerMessage"}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
    post:
      operationId: answerForTuner
      summary: What its tuner has decided
      tags: [socket only]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [answers]
              properties: {answers: {type: array, items: {$ref: "#/components/schemas/TunerAnswer"}}}
      responses:
        "200":
          description: Whether the sweep had not yet ended.
          content: {application/json: {schema: {type: object, required: [live], properties: {live: {type: boolean}}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/wait:
    post:
      operationId: wait
      summary: Answer when they have ended, or after the timeout
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Waiting"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Waited"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/cancel:
    post:
      operationId: cancel
      summary: Cancel those that have not ended
      parameters: [{$ref: "#/components/parameters/Key"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Selection"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Ids"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/retry:
    post:
      operationId: retry
      summary: Queue ended jobs again, or a sweep's failed trials
      parameters: [{$ref: "#/components/parameters/Key"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Selection"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Ids"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/pause:
    post:
      operationId: pause
      summary: Hold waiting jobs, or sweeps' new trials
      parameters: [{$ref: "#/components/parameters/Key"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Selection"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Ids"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/resume:
    post:
      operationId: resume
      summary: Release them, or continue an ended sweep that has budget left
      parameters: [{$ref: "#/components/parameters/Key"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Selection"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Ids"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/queues:
    get:
      operationId: listQueues
      summary: All queues, by name
      responses:
        "200": {description: OK, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Queue"}}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
    post:
      operationId: addQueue
      summary: Add a queue
      tags: [socket only]
      parameters: [{$ref: "#/components/parameters/Key"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/QueueChange"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Queue"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/queues/{id}:
    post:
      operationId: changeQueue
      summary: Change a queue's settings
      tags: [socket only]
      parameters: [{$ref: "#/components/parameters/Queue"}, {$ref: "#/components/parameters/Key"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/QueueChange"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Queue"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
    delete:
      operationId: removeQueue
      summary: Remove a queue that has no unfinished work
      tags: [socket only]
      parameters: [{$ref: "#/components/parameters/Queue"}, {$ref: "#/components/parameters/Key"}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Queue"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/drain:
    post:
      operationId: drain
      summary: Start no more jobs on these cards, or in these queues
      parameters: [{$ref: "#/components/parameters/Key"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/DrainTargets"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Drain"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/undrain:
    post:
      operationId: undrain
      summary: Put cards or queues back in service
      parameters: [{$ref: "#/components/parameters/Key"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/DrainTargets"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Drain"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/clean:
    post:
      operationId: clean
      summary: List old logs and snapshots, or remove them
      tags: [socket only]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Cleaning"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Litter"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/set:
    post:
      operationId: set
      summary: Change waiting jobs' options, or a sweep's budget, concurrency or space
      parameters: [{$ref: "#/components/parameters/Key"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Amendment"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Ids"}}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Failed"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "In the portal's link, and in `portal.token` in the state folder."}

  parameters:
    Job: {name: id, in: path, required: true, schema: {type: string, pattern: "^([1-9][0-9]*|latest)$"}}
    Sweep: {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/SweepId"}}
    Queue: {name: id, in: path, required: true, schema: {type: string}, description: Its name.}
    State: {name: state, in: query, schema: {$ref: "#/components/schemas/JobState"}}
    Attempt: {name: attempt, in: query, schema: {type: integer, minimum: 1}, description: The latest by default.}
    Since:
      name: since
      in: query
      schema: {$ref: "#/components/schemas/Count"}
      description: An earlier answer's `revision`. It leaves out the jobs that had ended by then.
    Key:
      name: Idempotency-Key
      in: header
      schema: {type: string, maxLength: 200}
      description: Repeating it within a day returns the first answer, and does nothing more.

  responses:
    Refused:
      description: >-
        400: bad input, or a request that can never be met. 401: the portal's token is missing or old. 403: a foreign Host
        or Origin, or not allowed through the portal. 404: no such job, attempt or sweep. 413: too large.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Failed:
      description: It could not be carried out, as on a full disk.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}

  schemas:
    # Small values.
    JobId: {type: integer, minimum: 1}
    SweepId: {type: string, pattern: "^s[1-9][0-9]*$"}
    MaybeSweepId: {type: [string, "null"], pattern: "^s[1-9][0-9]*$"}
    IdList: {type: array, items: {oneOf: [{$ref: "#/components/schemas/JobId"}, {$ref: "#/components/schemas/SweepId"}]}}
    JobIds: {type: array, items: {$ref: "#/components/schemas/JobId"}}
    Switch: {type: string, description: On unless it is `0` or `false`.}
    Count: {type: integer, format: int64, minimum: 0}
    MaybeCount: {type: [integer, "null"], minimum: 0}
    Counts: {type: array, items: {$ref: "#/components/schemas/Count"}}
    MaybeCounts: {type: array, items: {$ref: "#/components/schemas/MaybeCount"}}
    MaybeNumber: {type: [number, "null"]}
    MaybeText: {type: [string, "null"]}
    Texts: {type: array, items: {type: string}}
    Percent: {type: [integer, "null"], minimum: 0, maximum: 100}
    Time: {type: string, format: date-time}
    MaybeTime: {type: [string, "null"], format: date-time}
    MaybeSeconds: {type: [number, "null"], description: Since 1970.}
    OsText:
      type: [string, array]
      items: {type: integer, minimum: 0, maximum: 255}
      description: An argument, path or variable. One that is not UTF-8 is an array of bytes.
    Command: {type: array, minItems: 1, items: {$ref: "#/components/schemas/OsText"}}
    Values: {type: [object, "null"], additionalProperties: {$ref: "#/components/schemas/MaybeNumber"}, description: By the metric's name.}
    Params: {type: [object, "null"], description: A trial's parameters by name.}
    JobState: {enum: [waiting, running, succeeded, failed, cancelled, pruned]}
    SweepState: {enum: [running, paused, finished, cancelled, failed]}
    Verdict:
      enum: [error, not-started, no-result, timeout, gpu-fault, lost, too-big, over-cap, crowded-out, host-oom, null]
    Goal: {enum: [minimize, maximize]}
    Method: {enum: [tpe, random, grid, batch, gp, quasi-random, evolution, anneal, hyperband, bohb, pbt]}
    StoppingType: {enum: [asha, hyperband, median, curve-fitting]}
    Options:
      type: object
      description: Job options, each as it is typed on the command line.
      propertyNames:
        enum: [name, gpus, gpu_ids, vram, use_busy_gpus, cpus, mem, time, retries, priority, after, fence, idle_timeout,
               after_any, queue, preemptible, warn_signal, snapshot, image, mount, engine_arg, shm_size, executor,
               slurm_partition, slurm_account, slurm_gpu_types, slurm_arg, slurm_reuse, slurm_max_pending]
      additionalProperties: {type: string}
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}

    # Jobs.
    Job:
      type: object
      required: [id, name, distinction, state, command, folder, snapshot, code, queue, options, sweep, trial, params, metric, metrics,
                 main_metric, objective, objectives, progress, constraints, feasible, pruned_at_step, waiting,
                 suspended, utilization, time_left_seconds, gpus, reserved_vram_bytes, vram_bytes, peak_vram_bytes,
                 peak_ram_bytes, exit_code, signal, verdict, message, findings, notes, dir, log, attempts, submitted_at,
                 started_at, ended_at]
      properties:
        id: {$ref: "#/components/schemas/JobId"}
        memo: {type: string, description: Only in a tuner's messages.}
        set_aside: {type: boolean, description: Only in a tuner's messages. It runs again if its sweep is resumed.}
        name: {type: string}
        distinction: {$ref: "#/components/schemas/MaybeText", description: "In a list, what tells it from other jobs of its name."}
        state: {$ref: "#/components/schemas/JobState"}
        command: {$ref: "#/components/schemas/Command"}
        folder: {$ref: "#/components/schemas/OsText"}
        snapshot: {$ref: "#/components/schemas/Snapshot"}
        code: {$ref: "#/components/schemas/Code"}
        queue: {type: string}
        options: {$ref: "#/components/schemas/Options"}
        sweep: {$ref: "#/components/schemas/MaybeSweepId"}
        trial: {$ref: "#/components/schemas/MaybeCount", description: Its number in its sweep.}
        params: {$ref: "#/components/schemas/Params"}
        metric: {oneOf: [{$ref: "#/components/schemas/Metric"}, {type: "null"}]}
        metrics: {type: object, additionalProperties: {$ref: "#/components/schemas/MaybeNumber"}, description: The last value of each.}
        main_metric:
          type: [object, "null"]
          required: [name, value]
          properties:
            name: {type: string}
            value: {$ref: "#/components/schemas/MaybeNumber"}
        objective: {$ref: "#/components/schemas/MaybeNumber"}
        objectives: {$ref: "#/components/schemas/Values"}
        progress:
          type: [object, "null"]
          required: [done, total]
          properties:
            done: {$ref: "#/components/schemas/Count"}
            total: {$ref: "#/components/schemas/MaybeCount"}
        constraints:
          type: array
          items:
            type: object
            required: [constraint, metric, value, met]
            properties:
              constraint: {type: string}
              metric: {type: string}
              value: {$ref: "#/components/schemas/MaybeNumber"}
              met: {type: [boolean, "null"]}
        feasible: {type: [boolean, "null"]}
        pruned_at_step: {$ref: "#/components/schemas/MaybeNumber"}
        waiting:
          type: [object, "null"]
          required: [reason, message]
          properties:
            reason: {enum: [starting, paused, after, sweep, obstacle, preempting, driver, gpus, cpus, mem, no-queue, drained,
                            queue, max-gpus, keep-free, slurm, slurm-down, max-pending, withdrawing]}
            message: {type: string}
        preempted_by: {$ref: "#/components/schemas/MaybeCount"}
        executor: {enum: [local, slurm]}
        slurm: {$ref: "#/components/schemas/Slurm"}
        array_index: {$ref: "#/components/schemas/MaybeCount"}
        suspended: {type: boolean}
        utilization: {$ref: "#/components/schemas/Percent"}
        time_left_seconds: {$ref: "#/components/schemas/MaybeCount", description: An estimate.}
        gpus: {$ref: "#/components/schemas/Counts"}
        gpu_labels: {$ref: "#/components/schemas/Texts"}
        reserved_vram_bytes: {$ref: "#/components/schemas/MaybeCount"}
        vram_bytes: {$ref: "#/components/schemas/MaybeCount"}
        peak_vram_bytes: {$ref: "#/components/schemas/MaybeCount"}
        peak_ram_bytes: {$ref: "#/components/schemas/MaybeCount"}
        exit_code: {type: [integer, "null"]}
        signal: {$ref: "#/components/schemas/MaybeCount"}
        verdict: {$ref: "#/components/schemas/Verdict"}
        message: {$ref: "#/components/schemas/MaybeText"}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        notes: {$ref: "#/components/schemas/Texts"}
        dir: {$ref: "#/components/schemas/OsText"}
        log: {oneOf: [{$ref: "#/components/schemas/OsText"}, {type: "null"}]}
        attempts: {type: array, items: {$ref: "#/components/schemas/Attempt"}}
        submitted_at: {$ref: "#/components/schemas/Time"}
        started_at: {$ref: "#/components/schemas/MaybeTime"}
        ended_at: {$ref: "#/components/schemas/MaybeTime"}
    Attempt:
      type: object
      required: [gpus, started_at, ended_at, verdict, message, exit_code, signal, peak_vram_bytes, peak_ram_bytes, code, log]
      properties:
        gpus: {$ref: "#/components/schemas/Counts"}
        gpu_labels: {$ref: "#/components/schemas/Texts"}
        started_at: {$ref: "#/components/schemas/Time"}
        ended_at: {$ref: "#/components/schemas/MaybeTime"}
        verdict: {$ref: "#/components/schemas/Verdict"}
        message: {$ref: "#/components/schemas/MaybeText"}
        exit_code: {type: [integer, "null"]}
        signal: {$ref: "#/components/schemas/MaybeCount"}
        peak_vram_bytes: {$ref: "#/components/schemas/MaybeCount"}
        peak_ram_bytes: {$ref: "#/components/schemas/MaybeCount"}
        preempted_by: {$ref: "#/components/schemas/MaybeCount"}
        slurm: {$ref: "#/components/schemas/Slurm"}
        code: {$ref: "#/components/schemas/Code"}
        log: {$ref: "#/components/schemas/OsText"}
    Slurm:
      type: [object, "null"]
      description: Where Slurm has it. Null for local work, and until it is handed over.
      required: [job, node, gpu_type, gpu_labels]
      properties:
        job: {$ref: "#/components/schemas/MaybeText", description: Slurm's job id.}
        node: {$ref: "#/components/schemas/MaybeText"}
        gpu_type: {$ref: "#/components/schemas/MaybeText"}
        gpu_labels: {$ref: "#/components/schemas/Texts", description: "The node's cards, by its numbers."}
    Code:
      type: [object, "null"]
      description: Null if it is unknown.
      required: [version, commit, dirty]
      properties:
        version: {type: string, description: Equal for attempts that ran the same code.}
        commit: {$ref: "#/components/schemas/MaybeText"}
        dirty: {type: boolean}
    Snapshot:
      type: [object, "null"]
      required: [tree, folder]
      properties:
        tree: {$ref: "#/components/schemas/OsText", description: The copy of the checkout.}
        folder: {$ref: "#/components/schemas/OsText", description: Where jobs run in it.}
    Finding:
      type: object
      required: [kind, gpu, message]
      properties:
        kind: {enum: [stray, idle, unused, overrun, squeezed]}
        gpu: {$ref: "#/components/schemas/Count"}
        gpu_label: {type: string}
        message: {type: string}
        job: {$ref: "#/components/schemas/JobId", description: Only in a card's findings.}
    Metric:
      type: object
      required: [name, goal]
      properties:
        name: {type: string}
        goal: {$ref: "#/components/schemas/Goal"}
        regex: {$ref: "#/components/schemas/MaybeText"}
        step: {$ref: "#/components/schemas/MaybeText"}
        file: {$ref: "#/components/schemas/MaybeText"}
        use: {enum: [best, last]}
    Jobs:
      type: object
      required: [jobs, omitted_waiting, revision]
      properties:
        jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
        omitted_waiting: {$ref: "#/components/schemas/Count"}
        revision: {$ref: "#/components/schemas/Count"}
    EndedJobs:
      type: object
      required: [jobs, next]
      properties:
        jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
        next: {$ref: "#/components/schemas/MaybeCount"}
    Curve:
      type: object
      required: [count, steps, values]
      properties:
        name: {type: string, description: Among one job's curves.}
        job: {$ref: "#/components/schemas/JobId", description: Among one metric's curves.}
        count: {$ref: "#/components/schemas/Count", description: "Its reports, before thinning."}
        steps: {type: array, items: {type: number}}
        values: {type: array, items: {$ref: "#/components/schemas/MaybeNumber"}}
    Curves:
      type: object
      required: [curves]
      properties:
        curves: {type: array, items: {$ref: "#/components/schemas/Curve"}}
    JobCurves:
      type: object
      required: [attempt, metrics, usage]
      properties:
        attempt: {$ref: "#/components/schemas/Count"}
        metrics: {type: array, items: {$ref: "#/components/schemas/Curve"}}
        usage:
          type: object
          required: [at, vram_bytes, share_bytes, utilization]
          properties:
            at: {type: array, items: {type: number}, description: Seconds since 1970.}
            vram_bytes: {$ref: "#/components/schemas/MaybeCounts"}
            share_bytes: {$ref: "#/components/schemas/MaybeCounts"}
            utilization: {type: array, items: {$ref: "#/components/schemas/Percent"}}
    Script:
      type: object
      required: [script]
      properties:
        script: {$ref: "#/components/schemas/OsText"}

    # Sweeps.
    Sweep:
      type: object
      required: [id, name, state, message, command, folder, metric, goal, method, seed, parameters, trials, concurrency,
                 gpus, max_duration, options, objectives, constraints, target, early_stopping, repeats, warm_start,
                 snapshot, code_versions, counts, skipped, best, best_point, warnings, sharing, time_left_seconds, submitted_at, ended_at]
      properties:
        id: {$ref: "#/components/schemas/SweepId"}
        name: {type: string}
        state: {$ref: "#/components/schemas/SweepState"}
        message: {type: string, description: "What limits it, or why it ended."}
        command: {$ref: "#/components/schemas/Command"}
        folder: {$ref: "#/components/schemas/OsText"}
        snapshot: {$ref: "#/components/schemas/Snapshot"}
        code_versions: {$ref: "#/components/schemas/Texts", description: The first six that its trials ran.}
        metric: {$ref: "#/components/schemas/MaybeText"}
        goal: {$ref: "#/components/schemas/Goal"}
        method: {anyOf: [{$ref: "#/components/schemas/Method"}, {type: string, description: A tuner's name.}]}
        seed: {$ref: "#/components/schemas/MaybeCount", description: Null where a tuner in another process proposes.}
        parameters: {$ref: "#/components/schemas/Texts"}
        trials: {$ref: "#/components/schemas/MaybeCount"}
        concurrency: {$ref: "#/components/schemas/MaybeCount"}
        gpus: {$ref: "#/components/schemas/MaybeCount"}
        max_duration: {$ref: "#/components/schemas/MaybeText"}
        options: {$ref: "#/components/schemas/Options"}
        objectives:
          type: array
          items:
            type: object
            required: [name, goal]
            properties:
              name: {type: string}
              goal: {$ref: "#/components/schemas/Goal"}
        constraints: {$ref: "#/components/schemas/Texts"}
        target: {$ref: "#/components/schemas/MaybeNumber"}
        early_stopping:
          type: [object, "null"]
          required: [type, metric]
          properties:
            type: {anyOf: [{$ref: "#/components/schemas/StoppingType"}, {type: string, description: A tuner's name.}]}
            metric: {type: string}
        repeats:
          type: [object, "null"]
          required: [parameter, seeds]
          properties:
            parameter: {type: string}
            seeds: {type: array, items: {type: integer}}
        warm_start: {$ref: "#/components/schemas/MaybeSweepId"}
        counts: {type: object, propertyNames: {$ref: "#/components/schemas/JobState"}, additionalProperties: {$ref: "#/components/schemas/Count"}}
        skipped: {$ref: "#/components/schemas/Count"}
        best: {oneOf: [{$ref: "#/components/schemas/Job"}, {type: "null"}]}
        best_point: {oneOf: [{$ref: "#/components/schemas/Point"}, {type: "null"}]}
        warnings: {$ref: "#/components/schemas/Texts"}
        sharing:
          type: [object, "null"]
          required: [message, speed, paid, did_not_pay, most_on_a_card]
          properties:
            message: {type: string}
            speed: {$ref: "#/components/schemas/MaybeNumber"}
            paid: {$ref: "#/components/schemas/Count"}
            did_not_pay: {$ref: "#/components/schemas/Count"}
            most_on_a_card: {$ref: "#/components/schemas/Count"}
        time_left_seconds: {$ref: "#/components/schemas/MaybeCount", description: An estimate.}
        submitted_at: {$ref: "#/components/schemas/Time"}
        ended_at: {$ref: "#/components/schemas/MaybeTime"}
    Point:
      description: A trial or, with repeats, the trials that differ only in their seed.
      type: object
      required: [id, jobs, params, objective, objectives, deviations, count, complete]
      properties:
        id: {$ref: "#/components/schemas/JobId"}
        jobs: {$ref: "#/components/schemas/JobIds"}
        params: {$ref: "#/components/schemas/Params"}
        objective: {$ref: "#/components/schemas/MaybeNumber"}
        objectives: {$ref: "#/components/schemas/Values"}
        deviations: {$ref: "#/components/schemas/Values"}
        count: {$ref: "#/components/schemas/Count"}
        complete: {type: boolean}
        state: {$ref: "#/components/schemas/JobState", description: "In `results`."}
        searched: {type: object, description: "In `results`: the searched parameters, by dotted name."}
        rank: {$ref: "#/components/schemas/MaybeCount", description: "In `points`, as are the rest."}
        on_front: {type: boolean}
        violations: {type: [array, "null"], items: {$ref: "#/components/schemas/MaybeNumber"}}
        trials:
          type: array
          items:
            type: object
            required: [id, state, verdict, attempt, code_version, submitted_at, started_at, ended_at]
            properties:
              id: {$ref: "#/components/schemas/JobId"}
              state: {$ref: "#/components/schemas/JobState"}
              verdict: {$ref: "#/components/schemas/Verdict"}
              attempt: {$ref: "#/components/schemas/MaybeCount"}
              code_version: {$ref: "#/components/schemas/MaybeText"}
              submitted_at: {$ref: "#/components/schemas/Time"}
              started_at: {$ref: "#/components/schemas/MaybeTime"}
              ended_at: {$ref: "#/components/schemas/MaybeTime"}
    Results:
      type: object
      required: [top, ranked, infeasible, pareto, importance]
      properties:
        top: {type: array, items: {$ref: "#/components/schemas/Point"}}
        ranked: {$ref: "#/components/schemas/Count"}
        infeasible: {$ref: "#/components/schemas/Count"}
        pareto: {type: [array, "null"], items: {$ref: "#/components/schemas/Point"}}
        importance:
          type: object
          description: For each objective, each parameter's share.
          additionalProperties: {type: object, additionalProperties: {type: number}}
    Points:
      type: object
      required: [search, points]
      properties:
        search: {$ref: "#/components/schemas/Search"}
        points: {type: array, items: {$ref: "#/components/schemas/Point"}}
    Board:
      type: object
      required: [revision, parameters, trials, gpu_seconds]
      properties:
        revision: {$ref: "#/components/schemas/Count"}
        parameters:
          type: array
          items:
            type: object
            required: [name, ranged, log, low, high, choices]
            properties:
              name: {type: string}
              ranged: {type: boolean}
              log: {type: boolean}
              low: {$ref: "#/components/schemas/MaybeNumber"}
              high: {$ref: "#/components/schemas/MaybeNumber"}
              choices: {type: array}
        trials:
          type: array
          items:
            type: object
            required: [id, trial, state, verdict, values, objectives, feasible, peak_vram_bytes, from, to]
            properties:
              id: {$ref: "#/components/schemas/JobId"}
              trial: {$ref: "#/components/schemas/Count"}
              state: {$ref: "#/components/schemas/JobState"}
              verdict: {$ref: "#/components/schemas/Verdict"}
              values: {type: array, description: "In the order of `parameters`, and perhaps shorter."}
              objectives: {type: array, items: {$ref: "#/components/schemas/MaybeNumber"}}
              feasible: {type: [boolean, "null"]}
              peak_vram_bytes: {$ref: "#/components/schemas/MaybeCount"}
              from: {$ref: "#/components/schemas/MaybeSeconds"}
              to: {$ref: "#/components/schemas/MaybeSeconds"}
        ranking: {$ref: "#/components/schemas/JobIds", description: "The best first. With `since`, this and `front` are left out if unchanged."}
        front: {type: [array, "null"], items: {$ref: "#/components/schemas/JobId"}}
        gpu_seconds:
          type: object
          required: [spent, saved_by_stopping, saved_by_sharing]
          properties:
            spent: {type: number}
            saved_by_stopping: {$ref: "#/components/schemas/MaybeNumber"}
            saved_by_sharing: {$ref: "#/components/schemas/MaybeNumber"}
    Search:
      description: A method, its options and a space, in the form that they are stored in.
      type: object
      required: [method, seed, space]
      properties:
        method: {$ref: "#/components/schemas/Method"}
        seed: {$ref: "#/components/schemas/Count"}
        space: {type: array, items: {$ref: "#/components/schemas/Domain"}}
        options: {type: object, description: Those of TPE or the grid.}
        gp: {type: object}
        evolution: {type: object}
        brackets: {type: object}
        pbt: {type: object}
        repeats: {type: object}
        first: {$ref: "#/components/schemas/Texts", description: "Points to try first, each a JSON object as text."}
    Domain:
      description: A parameter, or without `name` an option of a choice. Its `type` says which other members it has.
      type: object
      required: [type]
      properties:
        name: {type: string}
        type: {enum: [constant, choice, group, integers, uniform, normal, beta, derived]}
        value: {description: Of a constant.}
        options: {type: array, items: {$ref: "#/components/schemas/Domain"}, description: Of a choice.}
        weights: {type: array, items: {type: number}}
        parameters: {type: array, items: {$ref: "#/components/schemas/Domain"}, description: Of a group.}
        low: {type: number}
        high: {type: number}
        mu: {type: number}
        sigma: {type: number}
        a: {type: number}
        b: {type: number}
        log: {type: boolean}
        formula: {type: string}
        step:
          type: object
          required: [size]
          properties:
            size: {type: number}
            clip: {type: boolean}
            integer: {type: boolean}
            from_low: {type: boolean}
        when:
          type: array
          items:
            type: object
            required: [name]
            properties:
              name: {type: string}
              values: {type: array}
              min: {type: number}
              max: {type: number}

    # Cards.
    Queue:
      type: object
      required: [name, gpu_ids, gpus, gpu_labels, options, max_running, drained, running, waiting]
      properties:
        name: {type: string}
        gpu_ids: {type: [array, "null"], items: {type: string}, description: Its cards as they are stored. Null is all.}
        gpus: {$ref: "#/components/schemas/Counts"}
        gpu_labels: {$ref: "#/components/schemas/Texts"}
        options: {$ref: "#/components/schemas/Options"}
        max_running: {$ref: "#/components/schemas/MaybeCount"}
        drained: {type: boolean}
        running: {$ref: "#/components/schemas/Count"}
        waiting: {$ref: "#/components/schemas/Count"}
    Driver:
      type: object
      required: [state, message, version]
      properties:
        state: {enum: [ok, absent, failed, stalled]}
        message: {$ref: "#/components/schemas/MaybeText"}
        version: {$ref: "#/components/schemas/MaybeText"}
    Card:
      type: object
      required: [index, uuid, name, state, message, total_bytes, used_bytes, free_bytes, foreign_bytes, utilization,
                 unified, exclusive, busy, jobs, tenants, processes, findings, lists_processes]
      properties:
        index: {$ref: "#/components/schemas/Count", description: The MIG instances of a card all have its index.}
        label: {type: string, description: "`0` for a card, and `0:1` for a MIG instance of it."}
        parent_uuid: {$ref: "#/components/schemas/MaybeText", description: The card of a MIG instance.}
        uuid: {$ref: "#/components/schemas/MaybeText"}
        name: {$ref: "#/components/schemas/MaybeText"}
        state: {enum: [ok, failed, unusable]}
        message: {$ref: "#/components/schemas/MaybeText"}
        total_bytes: {$ref: "#/components/schemas/MaybeCount"}
        used_bytes: {$ref: "#/components/schemas/MaybeCount"}
        free_bytes: {$ref: "#/components/schemas/MaybeCount", description: What a new job could reserve.}
        foreign_bytes: {$ref: "#/components/schemas/Count", description: What it holds beside its tenants.}
        utilization: {$ref: "#/components/schemas/Percent"}
        unified: {type: boolean}
        exclusive: {type: boolean}
        busy: {type: boolean}
        drained: {type: boolean}
        queues: {$ref: "#/components/schemas/Texts", description: Those whose `gpu_ids` name it.}
        jobs: {$ref: "#/components/schemas/JobIds"}
        tenants:
          type: array
          items:
            type: object
            required: [job, reserved_bytes, used_bytes, whole]
            properties:
              job: {$ref: "#/components/schemas/JobId"}
              reserved_bytes: {$ref: "#/components/schemas/Count"}
              used_bytes: {$ref: "#/components/schemas/MaybeCount"}
              whole: {type: boolean}
        colleagues:
          type: array
          description: What each other account's jobs hold of it.
          items:
            type: object
            required: [owner, jobs, reserved_bytes, used_bytes, whole]
            properties:
              owner: {type: string}
              jobs: {$ref: "#/components/schemas/Count"}
              reserved_bytes: {$ref: "#/components/schemas/Count"}
              used_bytes: {$ref: "#/components/schemas/MaybeCount"}
              whole: {type: boolean}
        leased_bytes: {$ref: "#/components/schemas/Count", description: The part of foreign_bytes that they use.}
        processes:
          type: array
          items:
            type: object
            required: [pid, bytes, job, name, owner, kind]
            properties:
              pid: {type: integer}
              bytes: {$ref: "#/components/schemas/MaybeCount"}
              job: {$ref: "#/components/schemas/MaybeCount"}
              name: {$ref: "#/components/schemas/MaybeText"}
              owner: {$ref: "#/components/schemas/MaybeText"}
              kind: {enum: [compute, graphics]}
              leased: {type: boolean}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        lists_processes: {type: boolean}
    Ledger:
      type: object
      required: [folder, fault, waiting]
      properties:
        folder: {$ref: "#/components/schemas/MaybeText"}
        fault: {$ref: "#/components/schemas/MaybeText", description: Why it cannot be used.}
        waiting: {type: array, items: {type: string}, description: The other accounts that wait for a card.}
    Cards:
      type: object
      required: [driver, gpus]
      properties:
        driver: {$ref: "#/components/schemas/Driver"}
        max_gpus: {$ref: "#/components/schemas/MaybeCount"}
        keep_free: {$ref: "#/components/schemas/Count"}
        gpus: {type: array, items: {$ref: "#/components/schemas/Card"}}
        ledger: {$ref: "#/components/schemas/Ledger"}
    History:
      type: object
      required: [step_seconds, gpus]
      properties:
        step_seconds: {$ref: "#/components/schemas/Count"}
        gpus:
          type: array
          items:
            type: object
            required: [index, at, utilization, used_bytes]
            properties:
              index: {$ref: "#/components/schemas/Count"}
              label: {type: string}
              at: {$ref: "#/components/schemas/Counts", description: Seconds since 1970.}
              utilization: {type: array, items: {$ref: "#/components/schemas/Percent"}}
              used_bytes: {$ref: "#/components/schemas/MaybeCounts"}
    Timeline:
      type: object
      required: [revision, truncated, spans]
      properties:
        revision: {$ref: "#/components/schemas/Count"}
        truncated: {type: boolean}
        spans:
          type: array
          items:
            type: object
            required: [job, attempt, name, sweep, state, verdict, gpus, from, to]
            properties:
              job: {$ref: "#/components/schemas/JobId"}
              attempt: {$ref: "#/components/schemas/Count"}
              name: {type: string}
              sweep: {$ref: "#/components/schemas/MaybeSweepId"}
              state: {$ref: "#/components/schemas/JobState"}
              verdict: {$ref: "#/components/schemas/Verdict"}
              gpus: {$ref: "#/components/schemas/Counts"}
              gpu_labels: {$ref: "#/components/schemas/Texts"}
              from: {type: number, description: Seconds since 1970.}
              to: {$ref: "#/components/schemas/MaybeSeconds"}

    # The daemon as a whole.
    Daemon:
      type: object
      required: [pid, version, state_folder, cpus, storage_error, listeners, notify]
      properties:
        pid: {$ref: "#/components/schemas/Count"}
        version: {type: string}
        state_folder: {$ref: "#/components/schemas/OsText"}
        cpus: {$ref: "#/components/schemas/Count"}
        storage_error: {$ref: "#/components/schemas/MaybeText"}
        listeners: {$ref: "#/components/schemas/Count", description: The clients of /v1/events.}
        notify:
          description: How the `notify` command has fared, if one is set.
          type: [object, "null"]
          required: [pending, succeeded, failed, dropped, last_trouble]
          properties:
            pending: {$ref: "#/components/schemas/Count"}
            succeeded: {$ref: "#/components/schemas/Count"}
            failed: {$ref: "#/components/schemas/Count"}
            dropped: {$ref: "#/components/schemas/Count"}
            last_trouble: {$ref: "#/components/schemas/MaybeText"}
    PortalLink:
      type: object
      required: [url]
      properties:
        url: {type: string}
    PortalClosed:
      type: object
      required: [was_open]
      properties:
        was_open: {type: boolean}
    Overview:
      type: object
      required: [at, revision, host, version, storage_error, driver, gpus, jobs, omitted_waiting, sweeps]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        revision: {$ref: "#/components/schemas/Count"}
        host: {type: string}
        version: {type: string}
        storage_error: {$ref: "#/components/schemas/MaybeText"}
        driver: {$ref: "#/components/schemas/Driver"}
        max_gpus: {$ref: "#/components/schemas/MaybeCount"}
        keep_free: {$ref: "#/components/schemas/Count"}
        gpus: {type: array, items: {$ref: "#/components/schemas/Card"}}
        ledger: {$ref: "#/components/schemas/Ledger"}
        jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
        omitted_waiting: {$ref: "#/components/schemas/Count"}
        sweeps: {type: array, items: {$ref: "#/components/schemas/Sweep"}}
        whole: {type: boolean, description: "In /v1/live. If false, `jobs` and `sweeps` hold only those that changed."}
        gone: {$ref: "#/components/schemas/IdList", description: "In /v1/live, those that have left."}
    Event:
      type: object
      required: [event, at, summary]
      properties:
        event:
          enum: [subscribed, job.submitted, job.started, job.requeued, job.finding, job.ended, sweep.started, sweep.paused,
                 sweep.resumed, sweep.ended, gpu.failed, gpu.recovered]
        at: {$ref: "#/components/schemas/Time"}
        summary: {type: string}
        job: {$ref: "#/components/schemas/Job"}
        finding: {$ref: "#/components/schemas/Finding"}
        sweep: {$ref: "#/components/schemas/Sweep"}
        gpu: {$ref: "#/components/schemas/Card"}

    # Requests, and their answers.
    Context:
      description: Where a job runs. No answer holds the environment.
      type: object
      required: [folder, environment]
      properties:
        folder: {$ref: "#/components/schemas/OsText"}
        environment: {type: array, items: {$ref: "#/components/schemas/OsText"}, description: Each `NAME=value`.}
        umask: {$ref: "#/components/schemas/Count"}
        limits: {type: object, additionalProperties: {$ref: "#/components/schemas/Count"}, description: Soft resource limits by name.}
    Client:
      oneOf: [{$ref: "#/components/schemas/OsText"}, {type: "null"}]
      description: The socket of a `gpuherd run`. Others leave it out.
    Submission:
      type: object
      required: [commands, context]
      properties:
        array: {type: [string, "null"], description: "Indices such as `0-9`. The one command is queued for each."}
        commands: {type: array, minItems: 1, maxItems: 1000000, items: {$ref: "#/components/schemas/Command"}}
        context: {$ref: "#/components/schemas/Context"}
        options: {$ref: "#/components/schemas/Options"}
        client: {$ref: "#/components/schemas/Client"}
    Tuner:
      type: [object, "null"]
      required: [name]
      properties:
        name: {type: string}
        proposes: {type: boolean, default: true}
        python: {description: "The interpreter with which the daemon runs NNI's tuner, or null."}
        settings: {}
        space: {}
    TunerMessage:
      type: object
      required: [kind]
      properties:
        kind: {enum: [hello, ask, drawn, reported, ended, space, closed]}
        tuner: {$ref: "#/components/schemas/Tuner"}
        trials: {type: array, items: {$ref: "#/components/schemas/Job"}}
        number: {$ref: "#/components/schemas/Count"}
        trial: {$ref: "#/components/schemas/Job"}
        job: {$ref: "#/components/schemas/JobId"}
        attempt: {$ref: "#/components/schemas/Count"}
        curve: {type: array, items: {type: array, items: {$ref: "#/components/schemas/MaybeNumber"}}}
        space: {}
    TunerAnswer:
      type: object
      required: [kind]
      properties:
        kind: {enum: [propose, nothing, exhausted, prune, describe, fail]}
        params: {type: object}
        memo: {type: string}
        job: {$ref: "#/components/schemas/JobId"}
        attempt: {$ref: "#/components/schemas/Count"}
        step: {$ref: "#/components/schemas/MaybeNumber"}
        value: {$ref: "#/components/schemas/MaybeNumber"}
        why: {type: string}
    SweepSpec:
      description: A sweep file, as `gpuherd sweep` has read it. It needs `search` unless its `tuner` proposes.
      type: object
      required: [dialect, name, command, metric, options]
      properties:
        tuner: {$ref: "#/components/schemas/Tuner"}
        dialect: {enum: [native, nni]}
        name: {type: string}
        command: {$ref: "#/components/schemas/Command"}
        metric: {$ref: "#/components/schemas/Metric"}
        search: {$ref: "#/components/schemas/Search"}
        options: {$ref: "#/components/schemas/Options"}
        trials: {$ref: "#/components/schemas/MaybeCount"}
        concurrency: {$ref: "#/components/schemas/MaybeCount"}
        own_options: {$ref: "#/components/schemas/Texts", description: "The keys of `options` that a queue's defaults do not replace. By default, all."}
        trials_per_gpu: {$ref: "#/components/schemas/MaybeCount"}
        max_duration: {$ref: "#/components/schemas/MaybeText"}
        target: {$ref: "#/components/schemas/MaybeNumber"}
        warm_start: {$ref: "#/components/schemas/MaybeSweepId"}
        criteria:
          type: object
          properties:
            objectives: {type: array, items: {$ref: "#/components/schemas/Metric"}, description: Those after the first.}
            constraints: {type: array, items: {type: object, required: [text], properties: {text: {type: string}}}}
            followed: {$ref: "#/components/schemas/Metric", description: The metric of early stopping.}
        stopping:
          type: object
          required: [type]
          properties: {type: {$ref: "#/components/schemas/StoppingType"}}
          additionalProperties: {description: The rule's options.}
        flags: {type: object, additionalProperties: {type: string}, description: Each parameter's flag.}
        warnings: {$ref: "#/components/schemas/Texts"}
    SweepSubmission:
      type: object
      required: [spec, context]
      properties:
        spec: {$ref: "#/components/schemas/SweepSpec"}
        context: {$ref: "#/components/schemas/Context"}
    Selection:
      anyOf: [{required: [ids]}, {required: [all]}]
      type: object
      properties:
        ids: {$ref: "#/components/schemas/IdList"}
        all: {type: boolean, description: "Every unfinished sweep, and every unfinished job outside one."}
    Amendment:
      type: object
      required: [ids, options]
      properties:
        ids: {$ref: "#/components/schemas/IdList"}
        options: {type: object, additionalProperties: {type: string}, description: "Job options, or `trials`, `concurrency` and `max_duration`."}
        spec: {$ref: "#/components/schemas/SweepSpec", description: "For one sweep, which takes its space. Not through the portal."}
    QueueChange:
      type: object
      properties:
        name: {type: string, description: Only to add one.}
        options: {type: object, additionalProperties: {type: string}, description: "Job options, and `max_running`."}
        unset: {$ref: "#/components/schemas/Texts", description: The keys of options to drop.}
    DrainTargets:
      type: object
      required: [targets]
      properties:
        targets: {$ref: "#/components/schemas/Texts", description: "Queues' names, and cards' indices or UUIDs."}
    Drain:
      type: object
      required: [queues, gpus, gpu_labels, jobs]
      properties:
        queues: {$ref: "#/components/schemas/Texts"}
        gpus: {$ref: "#/components/schemas/Counts"}
        gpu_labels: {$ref: "#/components/schemas/Texts"}
        jobs: {$ref: "#/components/schemas/JobIds", description: Those that run there.}
    Ids:
      type: object
      required: [ids]
      properties:
        ids: {$ref: "#/components/schemas/IdList"}
        ignored: {$ref: "#/components/schemas/Texts", description: "After a `spec`, its other differences."}
        snapshot: {$ref: "#/components/schemas/Snapshot", description: The one that a submission has made.}
    Cleaning:
      type: object
      required: [before]
      properties:
        before: {$ref: "#/components/schemas/Time", description: Only of work that had ended by then.}
        remove: {type: boolean, default: false}
    Litter:
      type: object
      required: [before, bytes, logs, snapshots, removed]
      properties:
        before: {$ref: "#/components/schemas/Time"}
        bytes: {$ref: "#/components/schemas/Count"}
        removed: {type: boolean}
        logs:
          type: array
          items:
            type: object
            required: [job, attempt, bytes]
            properties:
              job: {$ref: "#/components/schemas/JobId"}
              attempt: {$ref: "#/components/schemas/Count"}
              bytes: {$ref: "#/components/schemas/Count"}
        snapshots:
          type: array
          items:
            type: object
            required: [path, ids, files, bytes, kept]
            properties:
              path: {$ref: "#/components/schemas/OsText"}
              ids: {$ref: "#/components/schemas/IdList"}
              files: {$ref: "#/components/schemas/Count"}
              bytes: {$ref: "#/components/schemas/Count"}
              kept:
                type: object
                description: What jobs wrote there, which is never removed.
                required: [files, bytes, first]
                properties:
                  files: {$ref: "#/components/schemas/Count"}
                  bytes: {$ref: "#/components/schemas/Count"}
                  first: {type: array, items: {$ref: "#/components/schemas/OsText"}}
    Waiting:
      anyOf: [{required: [ids]}, {required: [all]}]
      type: object
      properties:
        ids: {$ref: "#/components/schemas/IdList"}
        all: {type: boolean}
        timeout_ms: {type: integer, default: 30000, description: At most the default counts.}
        full: {type: boolean, description: "Whole jobs and sweeps in `ended`, instead of endings."}
    Ending:
      type: object
      required: [id, state, verdict, message]
      properties:
        id: {oneOf: [{$ref: "#/components/schemas/JobId"}, {$ref: "#/components/schemas/SweepId"}]}
        state: {enum: [succeeded, failed, cancelled, pruned, finished]}
        verdict: {$ref: "#/components/schemas/Verdict"}
        message: {$ref: "#/components/schemas/MaybeText"}
    Waited:
      type: object
      required: [unfinished, ended]
      properties:
        unfinished: {$ref: "#/components/schemas/IdList"}
        ended: {type: array, items: {anyOf: [{$ref: "#/components/schemas/Ending"}, {$ref: "#/components/schemas/Job"}, {$ref: "#/components/schemas/Sweep"}]}}
