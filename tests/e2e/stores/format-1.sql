-- A store in format 1, as that release wrote it: a TPE sweep, a random sweep and a failed job.
PRAGMA application_id = 1735423336;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE contexts (
    id     INTEGER PRIMARY KEY,
    digest INTEGER NOT NULL,
    body   TEXT NOT NULL);
INSERT INTO "contexts" VALUES(1,-2345242418200084781,'{"folder":"/","umask":18,"environment":["PATH=/usr/bin:/bin","LANG=C"],"limits":{"as":18446744073709551615,"core":0,"memlock":8388608,"nofile":20000,"nproc":96345,"stack":8388608}}');
CREATE TABLE jobs (
    id       INTEGER PRIMARY KEY,
    context  INTEGER NOT NULL REFERENCES contexts,
    sweep    INTEGER REFERENCES sweeps,
    state    TEXT NOT NULL,
    revision INTEGER,  -- Rises with each job that ends. Null until it has.
    loss     REAL,     -- A trial's objective, turned so that lower is better.
    body     TEXT NOT NULL);
INSERT INTO "jobs" VALUES(1,1,1,'succeeded',1798281470167167,-6.36071722014207696638e-01,'{"command":["sh","-c","echo score=0.6360717220142077 adam"],"options":{"name":"first-format","gpus":"0","vram":"auto"},"trial":{"sweep":1,"number":0,"params":"{\"x\":0.6360717220142077,\"opt\":\"adam\"}","metric":{"name":"score","goal":"maximize","regex":null,"step":null,"use":"best"},"dialect":"native","replayed":false,"interrupted":false},"state":"succeeded","attempts":[{"started_at":1798281470147640,"ended_at":1798281470167167,"exit_code":0,"peak_ram":3055616}],"reports":{"metrics":{"score":0.6360717220142077},"objective":0.6360717220142077},"submitted_at":1798281470146344,"ended_at":1798281470167167}');
INSERT INTO "jobs" VALUES(2,1,1,'succeeded',1798281470175095,-4.95480154902806613215e-01,'{"command":["sh","-c","echo score=0.4954801549028066 adam"],"options":{"name":"first-format","gpus":"0","vram":"auto"},"trial":{"sweep":1,"number":1,"params":"{\"x\":0.4954801549028066,\"opt\":\"adam\"}","metric":{"name":"score","goal":"maximize","regex":null,"step":null,"use":"best"},"dialect":"native","replayed":false,"interrupted":false},"state":"succeeded","attempts":[{"started_at":1798281470168599,"ended_at":1798281470175095,"exit_code":0,"peak_ram":3055616}],"reports":{"metrics":{"score":0.4954801549028066},"objective":0.4954801549028066},"submitted_at":1798281470167720,"ended_at":1798281470175095}');
INSERT INTO "jobs" VALUES(3,1,1,'succeeded',1798281470203140,-8.45760423210052181275e-01,'{"command":["sh","-c","echo score=0.8457604232100522 adam"],"options":{"name":"first-format","gpus":"0","vram":"auto"},"trial":{"sweep":1,"number":2,"params":"{\"x\":0.8457604232100522,\"opt\":\"adam\"}","metric":{"name":"score","goal":"maximize","regex":null,"step":null,"use":"best"},"dialect":"native","replayed":false,"interrupted":false},"state":"succeeded","attempts":[{"started_at":1798281470180380,"ended_at":1798281470203140,"exit_code":0,"peak_ram":3055616}],"reports":{"metrics":{"score":0.8457604232100522},"objective":0.8457604232100522},"submitted_at":1798281470179448,"ended_at":1798281470203140}');
INSERT INTO "jobs" VALUES(4,1,1,'succeeded',1798281470215145,-4.67862249142886654773e-01,'{"command":["sh","-c","echo score=0.46786224914288665 adam"],"options":{"name":"first-format","gpus":"0","vram":"auto"},"trial":{"sweep":1,"number":3,"params":"{\"x\":0.46786224914288665,\"opt\":\"adam\"}","metric":{"name":"score","goal":"maximize","regex":null,"step":null,"use":"best"},"dialect":"native","replayed":false,"interrupted":false},"state":"succeeded","attempts":[{"started_at":1798281470204593,"ended_at":1798281470215145,"exit_code":0,"peak_ram":3055616}],"reports":{"metrics":{"score":0.46786224914288665},"objective":0.46786224914288665},"submitted_at":1798281470203672,"ended_at":1798281470215145}');
INSERT INTO "jobs" VALUES(5,1,2,'succeeded',1798281470239201,-6.36071722014207696638e-01,'{"command":["sh","-c","echo score=0.6360717220142077 adam"],"options":{"name":"first-format","gpus":"0","vram":"auto"},"trial":{"sweep":2,"number":0,"params":"{\"x\":0.6360717220142077,\"opt\":\"adam\"}","metric":{"name":"score","goal":"maximize","regex":null,"step":null,"use":"best"},"dialect":"native","replayed":false,"interrupted":false},"state":"succeeded","attempts":[{"started_at":1798281470231580,"ended_at":1798281470239201,"exit_code":0,"peak_ram":3055616}],"reports":{"metrics":{"score":0.6360717220142077},"objective":0.6360717220142077},"submitted_at":1798281470228471,"ended_at":1798281470239201}');
INSERT INTO "jobs" VALUES(6,1,2,'succeeded',1798281470255049,-4.95480154902806613215e-01,'{"command":["sh","-c","echo score=0.4954801549028066 adam"],"options":{"name":"first-format","gpus":"0","vram":"auto"},"trial":{"sweep":2,"number":1,"params":"{\"x\":0.4954801549028066,\"opt\":\"adam\"}","metric":{"name":"score","goal":"maximize","regex":null,"step":null,"use":"best"},"dialect":"native","replayed":false,"interrupted":false},"state":"succeeded","attempts":[{"started_at":1798281470240782,"ended_at":1798281470255049,"exit_code":0,"peak_ram":3055616}],"reports":{"metrics":{"score":0.4954801549028066},"objective":0.4954801549028066},"submitted_at":1798281470239767,"ended_at":1798281470255049}');
INSERT INTO "jobs" VALUES(7,1,2,'succeeded',1798281470269627,-8.45760423210052181275e-01,'{"command":["sh","-c","echo score=0.8457604232100522 adam"],"options":{"name":"first-format","gpus":"0","vram":"auto"},"trial":{"sweep":2,"number":2,"params":"{\"x\":0.8457604232100522,\"opt\":\"adam\"}","metric":{"name":"score","goal":"maximize","regex":null,"step":null,"use":"best"},"dialect":"native","replayed":false,"interrupted":false},"state":"succeeded","attempts":[{"started_at":1798281470257542,"ended_at":1798281470269627,"exit_code":0,"peak_ram":3055616}],"reports":{"metrics":{"score":0.8457604232100522},"objective":0.8457604232100522},"submitted_at":1798281470256337,"ended_at":1798281470269627}');
INSERT INTO "jobs" VALUES(8,1,2,'succeeded',1798281470295106,-4.67862249142886654773e-01,'{"command":["sh","-c","echo score=0.46786224914288665 adam"],"options":{"name":"first-format","gpus":"0","vram":"auto"},"trial":{"sweep":2,"number":3,"params":"{\"x\":0.46786224914288665,\"opt\":\"adam\"}","metric":{"name":"score","goal":"maximize","regex":null,"step":null,"use":"best"},"dialect":"native","replayed":false,"interrupted":false},"state":"succeeded","attempts":[{"started_at":1798281470275397,"ended_at":1798281470295106,"exit_code":0,"peak_ram":3055616}],"reports":{"metrics":{"score":0.46786224914288665},"objective":0.46786224914288665},"submitted_at":1798281470270082,"ended_at":1798281470295106}');
INSERT INTO "jobs" VALUES(9,1,NULL,'failed',1798281470347266,NULL,'{"command":["sh","-c","echo loss=2; exit 3"],"options":{"gpus":"0"},"state":"failed","attempts":[{"started_at":1798281470331327,"ended_at":1798281470347266,"exit_code":3,"verdict":"error","message":"Exited with status 3: \"loss=2\". See `gpuherd logs 9`.","peak_ram":3055616}],"reports":{"metrics":{"loss":2.0}},"verdict":"error","message":"Exited with status 3: \"loss=2\". See `gpuherd logs 9`.","submitted_at":1798281470325097,"ended_at":1798281470347266}');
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
INSERT INTO "specs" VALUES(1,'{"dialect":"native","name":"first-format","command":["sh","-c","echo score=${params.x} ${params.opt}"],"metric":{"name":"score","goal":"maximize","regex":null,"step":null,"use":"best"},"search":{"method":"tpe","seed":3,"options":{"startup_trials":10,"candidates":24},"space":[{"name":"x","type":"uniform","low":0.0,"high":1.0},{"name":"opt","type":"choice","options":[{"type":"constant","value":"sgd"},{"type":"constant","value":"adam"}]}]},"options":{"gpus":"0","vram":"auto"},"trials":4,"concurrency":1,"trials_per_gpu":null,"max_duration":null}');
INSERT INTO "specs" VALUES(2,'{"dialect":"native","name":"first-format","command":["sh","-c","echo score=${params.x} ${params.opt}"],"metric":{"name":"score","goal":"maximize","regex":null,"step":null,"use":"best"},"search":{"method":"random","seed":3,"options":{},"space":[{"name":"x","type":"uniform","low":0.0,"high":1.0},{"name":"opt","type":"choice","options":[{"type":"constant","value":"sgd"},{"type":"constant","value":"adam"}]}]},"options":{"gpus":"0","vram":"auto"},"trials":4,"concurrency":1,"trials_per_gpu":null,"max_duration":null}');
CREATE TABLE sweeps (
    id      INTEGER PRIMARY KEY,
    context INTEGER NOT NULL REFERENCES contexts,
    ended   INTEGER NOT NULL,
    body    TEXT NOT NULL);
INSERT INTO "sweeps" VALUES(1,1,1,'{"trials":4,"concurrency":1,"state":"finished","ending":{"state":"finished","message":"Ran its budget of 4 trials."},"drawn":4,"watched_from":0,"failed_among_first":0,"failed_in_a_row":0,"too_big_among_first":0,"gpu_use":"presumed","spent":70357,"submitted_at":1798281470145228,"ended_at":1798281470215585}');
INSERT INTO "sweeps" VALUES(2,1,1,'{"trials":4,"concurrency":1,"state":"finished","ending":{"state":"finished","message":"Ran its budget of 4 trials."},"drawn":4,"watched_from":0,"failed_among_first":0,"failed_in_a_row":0,"too_big_among_first":0,"gpu_use":"presumed","spent":68221,"submitted_at":1798281470227378,"ended_at":1798281470295599}');
CREATE INDEX contexts_by_digest ON contexts (digest);
CREATE INDEX jobs_by_revision ON jobs (revision);
CREATE INDEX trials_by_revision ON jobs (sweep, revision) WHERE sweep IS NOT NULL;
CREATE INDEX trials_by_state ON jobs (sweep, state) WHERE sweep IS NOT NULL;
CREATE INDEX trials_by_loss ON jobs (sweep, loss) WHERE loss IS NOT NULL;
CREATE INDEX lessons_by_family ON lessons (family);
CREATE INDEX receipts_by_age ON receipts (at);
COMMIT;
