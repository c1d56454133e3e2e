-- A store in format 3, as that release wrote it: sweeps with a metric file and with an outside tuner, and a paused job.
PRAGMA application_id = 1735423336;
PRAGMA user_version = 3;
BEGIN TRANSACTION;
CREATE TABLE contexts (
    id     INTEGER PRIMARY KEY,
    digest INTEGER NOT NULL,
    body   TEXT NOT NULL);
INSERT INTO "contexts" VALUES(2,195728781006190276,'{"folder":"/","umask":18,"environment":["PATH=/usr/bin:/bin","LANG=C"],"limits":{}}');
CREATE TABLE jobs (
    id       INTEGER PRIMARY KEY,
    context  INTEGER NOT NULL REFERENCES contexts,
    sweep    INTEGER REFERENCES sweeps,
    state    TEXT NOT NULL,
    revision INTEGER,  -- Rises with each job that ends. Null until it has.
    loss     REAL,     -- A trial's objective, turned so that lower is better.
    body     TEXT NOT NULL);
INSERT INTO "jobs" VALUES(1,2,1,'succeeded',1798590891277665,-3.0,'{"command":["sh","-c","printf ''epoch,score\\n1,0\\n2,%s\\n'' 3 > /state/jobs/0/1/log.csv"],"options":{"name":"third-format","gpus":"0","vram":"auto"},"trial":{"sweep":1,"number":0,"params":"{\"x\":3}","metric":{"name":"score","goal":"maximize","regex":null,"step":null,"file":"${trial.dir}/log.csv","use":"best","place":"s.json:1"},"dialect":"native","replayed":false,"interrupted":false},"state":"succeeded","attempts":[{"started_at":1798590891247645,"ended_at":1798590891277665,"exit_code":0,"peak_ram":3145728}],"reports":{"metrics":{"score":3.0},"objective":3.0},"submitted_at":1798590891246167,"ended_at":1798590891277665}');
INSERT INTO "jobs" VALUES(2,2,1,'succeeded',1798590891297696,-5.0,'{"command":["sh","-c","printf ''epoch,score\\n1,0\\n2,%s\\n'' 5 > /state/jobs/0/2/log.csv"],"options":{"name":"third-format","gpus":"0","vram":"auto"},"trial":{"sweep":1,"number":1,"params":"{\"x\":5}","metric":{"name":"score","goal":"maximize","regex":null,"step":null,"file":"${trial.dir}/log.csv","use":"best","place":"s.json:1"},"dialect":"native","replayed":false,"interrupted":false},"state":"succeeded","attempts":[{"started_at":1798590891287382,"ended_at":1798590891297696,"exit_code":0,"peak_ram":3366912}],"reports":{"metrics":{"score":5.0},"objective":5.0},"submitted_at":1798590891281578,"ended_at":1798590891297696}');
INSERT INTO "jobs" VALUES(3,2,2,'succeeded',1798590891339284,-4.0,'{"command":["sh","-c","echo score=4"],"options":{"name":"outside","gpus":"0"},"trial":{"sweep":2,"number":0,"params":"{\"x\":4}","metric":{"name":"score","goal":"maximize","regex":null,"step":null,"file":null,"use":"best"},"dialect":"native","replayed":false,"interrupted":false,"memo":"first"},"state":"succeeded","attempts":[{"started_at":1798590891328903,"ended_at":1798590891339284,"exit_code":0,"peak_ram":2789376}],"reports":{"metrics":{"score":4.0},"objective":4.0},"submitted_at":1798590891328083,"ended_at":1798590891339284}');
INSERT INTO "jobs" VALUES(4,2,NULL,'cancelled',1798590891417523,NULL,'{"command":["sleep","30"],"options":{"gpus":"0","cpus":"2"},"state":"cancelled","interruption":{"state":"cancelled","message":"Cancelled on request."},"attempts":[{"started_at":1798590891357518,"ended_at":1798590891417523,"signal":15,"message":"Cancelled on request.","peak_ram":2793472}],"message":"Cancelled on request.","submitted_at":1798590891349454,"ended_at":1798590891417523}');
INSERT INTO "jobs" VALUES(5,2,NULL,'waiting',NULL,NULL,'{"command":["echo","loss=1"],"options":{"gpus":"0","cpus":"2","time":"1h"},"state":"waiting","paused":true,"submitted_at":1798590891362864}');
CREATE TABLE lessons (
    id     INTEGER PRIMARY KEY,
    family INTEGER NOT NULL,
    body   TEXT NOT NULL);
CREATE TABLE receipts (
    key    TEXT PRIMARY KEY,
    at     INTEGER NOT NULL,
    answer TEXT NOT NULL);
CREATE TABLE specs (
    sweep INTEGER PRIMARY KEY REFERENCES sweeps,
    body  TEXT NOT NULL);
INSERT INTO "specs" VALUES(1,'{"dialect":"native","name":"third-format","command":["sh","-c","printf ''epoch,score\\n1,0\\n2,%s\\n'' ${params.x} > ${trial.dir}/log.csv"],"metric":{"name":"score","goal":"maximize","regex":null,"step":null,"file":"${trial.dir}/log.csv","use":"best","place":"s.json:1"},"search":{"method":"grid","seed":3,"options":{"order":"by_name"},"space":[{"name":"x","type":"choice","options":[{"type":"constant","value":3},{"type":"constant","value":5},{"type":"constant","value":8}]}]},"options":{"gpus":"0","vram":"auto"},"trials":2,"concurrency":1,"trials_per_gpu":null,"max_duration":null}');
INSERT INTO "specs" VALUES(2,'{"dialect":"native","name":"outside","command":["sh","-c","echo score=${params.x}"],"metric":{"name":"score","goal":"maximize","regex":null,"step":null,"file":null,"use":"best"},"search":{"method":"tpe","seed":0,"options":{"startup_trials":10,"candidates":24},"space":[]},"options":{"gpus":"0"},"trials":1,"concurrency":null,"trials_per_gpu":null,"max_duration":null,"tuner":{"name":"by hand","proposes":true,"python":null,"settings":{"depth":2},"space":null}}');
CREATE TABLE sweeps (
    id      INTEGER PRIMARY KEY,
    context INTEGER NOT NULL REFERENCES contexts,
    ended   INTEGER NOT NULL,
    body    TEXT NOT NULL);
INSERT INTO "sweeps" VALUES(1,2,1,'{"trials":2,"concurrency":1,"state":"finished","ending":{"state":"finished","message":"Ran its budget of 2 trials."},"drawn":2,"refunded":0,"skipped":0,"watched_from":0,"failed_among_first":0,"failed_in_a_row":0,"too_big_among_first":0,"gpu_use":"presumed","spent":72159,"submitted_at":1798590891226213,"ended_at":1798590891298372}');
INSERT INTO "sweeps" VALUES(2,2,1,'{"trials":1,"state":"finished","ending":{"state":"finished","message":"Ran its budget of 1 trial."},"drawn":1,"refunded":0,"skipped":0,"watched_from":0,"failed_among_first":0,"failed_in_a_row":0,"too_big_among_first":0,"gpu_use":"presumed","spent":17689,"submitted_at":1798590891322048,"ended_at":1798590891339737}');
CREATE INDEX contexts_by_digest ON contexts (digest);
CREATE INDEX jobs_by_revision ON jobs (revision);
CREATE INDEX trials_by_revision ON jobs (sweep, revision) WHERE sweep IS NOT NULL;
CREATE INDEX trials_by_state ON jobs (sweep, state) WHERE sweep IS NOT NULL;
CREATE INDEX trials_by_loss ON jobs (sweep, loss) WHERE loss IS NOT NULL;
CREATE INDEX lessons_by_family ON lessons (family);
CREATE INDEX receipts_by_age ON receipts (at);
COMMIT;
