BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE benchmark_metrics (
	benchmark_id INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	metric_id INTEGER NOT NULL, 
	CONSTRAINT pk_benchmark_metrics PRIMARY KEY (benchmark_id, position), 
	CONSTRAINT fk_benchmark_metrics_benchmark_id FOREIGN KEY(benchmark_id) REFERENCES benchmarks (id) ON DELETE CASCADE, 
	CONSTRAINT fk_benchmark_metrics_metric_id FOREIGN KEY(metric_id) REFERENCES metrics (id) ON DELETE RESTRICT
);
INSERT INTO "benchmark_metrics" VALUES(1,0,1);
INSERT INTO "benchmark_metrics" VALUES(1,1,2);
CREATE TABLE benchmark_tracks (
	benchmark_id INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	track_id INTEGER NOT NULL, 
	CONSTRAINT pk_benchmark_tracks PRIMARY KEY (benchmark_id, position), 
	CONSTRAINT fk_benchmark_tracks_benchmark_id FOREIGN KEY(benchmark_id) REFERENCES benchmarks (id) ON DELETE CASCADE, 
	CONSTRAINT fk_benchmark_tracks_track_id FOREIGN KEY(track_id) REFERENCES tracks (id) ON DELETE RESTRICT
);
INSERT INTO "benchmark_tracks" VALUES(1,0,1);
INSERT INTO "benchmark_tracks" VALUES(1,1,2);
CREATE TABLE benchmarks (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name VARCHAR NOT NULL, 
	description VARCHAR NOT NULL, 
	dataset_id INTEGER NOT NULL, 
	settings VARCHAR NOT NULL, 
	from_file BOOLEAN NOT NULL, 
	updated_at DATETIME NOT NULL, 
	CONSTRAINT fk_benchmarks_dataset_id FOREIGN KEY(dataset_id) REFERENCES datasets (id) ON DELETE RESTRICT, 
	CONSTRAINT uq_benchmarks_name UNIQUE (name)
);
INSERT INTO "benchmarks" VALUES(1,'capitals','',1,'{}',1,'2027-01-02 13:35:53.737548');
CREATE TABLE cases (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	dataset_id INTEGER, 
	case_id VARCHAR NOT NULL, 
	position INTEGER NOT NULL, 
	fingerprint VARCHAR NOT NULL, 
	block BOOLEAN NOT NULL, 
	is_mission BOOLEAN NOT NULL, 
	trials INTEGER NOT NULL, 
	category VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	tags VARCHAR NOT NULL, 
	documents VARCHAR NOT NULL, 
	search VARCHAR NOT NULL, 
	body VARCHAR NOT NULL, 
	CONSTRAINT fk_cases_dataset_id FOREIGN KEY(dataset_id) REFERENCES datasets (id) ON DELETE SET NULL, 
	CONSTRAINT uq_cases_dataset_id_case_id UNIQUE (dataset_id, case_id)
);
INSERT INTO "cases" VALUES(1,1,'fr',0,'30f8f6bcb32baa3c1a63',0,0,1,'','plain','','','france
paris
fr


','{"id":"fr","steps":[{"input":"France","expected":{"answers":["Paris"]},"variables":{"old":"Paris","new":"Lyon"}}]}');
INSERT INTO "cases" VALUES(2,1,'no',1,'a5a087de047e1d7239ab',0,0,1,'','plain','','','norway
oslo
no


','{"id":"no","steps":[{"input":"Norway","expected":{"answers":["Oslo"]},"variables":{"old":"oslo","new":"Oslo"}}]}');
INSERT INTO "cases" VALUES(3,1,'pe',2,'e50d8f742f4611eb970c',0,0,1,'','details missing','','','peru
lima
pe


','{"id":"pe","steps":[{"input":"Peru","expected":{"answers":["Lima"]},"variables":{"old":"Lima"}}],"kind":"details missing"}');
CREATE TABLE connections (
	name VARCHAR NOT NULL, 
	body VARCHAR NOT NULL, 
	CONSTRAINT pk_connections PRIMARY KEY (name)
);
CREATE TABLE conversations (
	run_id INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	iteration INTEGER NOT NULL, 
	verdict VARCHAR NOT NULL, 
	error VARCHAR, 
	ended VARCHAR, 
	CONSTRAINT pk_conversations PRIMARY KEY (run_id, position, iteration), 
	CONSTRAINT fk_conversations_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "conversations" VALUES(2,0,1,'fail',NULL,NULL);
INSERT INTO "conversations" VALUES(2,1,1,'pass',NULL,NULL);
INSERT INTO "conversations" VALUES(2,2,1,'error','The case has no recorded answer in ''new''.',NULL);
INSERT INTO "conversations" VALUES(1,0,1,'pass',NULL,NULL);
INSERT INTO "conversations" VALUES(1,1,1,'fail',NULL,NULL);
INSERT INTO "conversations" VALUES(1,2,1,'pass',NULL,NULL);
CREATE TABLE datasets (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name VARCHAR NOT NULL, 
	description VARCHAR NOT NULL, 
	layout VARCHAR NOT NULL, 
	link VARCHAR, 
	origin VARCHAR, 
	example_documents VARCHAR NOT NULL, 
	size INTEGER NOT NULL, 
	blocked INTEGER NOT NULL, 
	revision INTEGER NOT NULL, 
	updated_at DATETIME NOT NULL, 
	CONSTRAINT uq_datasets_name UNIQUE (name)
);
INSERT INTO "datasets" VALUES(1,'capitals','','{"variables":["old","new"]}',NULL,NULL,'',3,0,1,'2027-01-02 13:35:53.687090');
CREATE TABLE documents (
	id VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	folder VARCHAR NOT NULL, 
	listed BOOLEAN NOT NULL, 
	media_type VARCHAR NOT NULL, 
	size INTEGER NOT NULL, 
	characters INTEGER NOT NULL, 
	note VARCHAR NOT NULL, 
	text VARCHAR NOT NULL, 
	content BLOB NOT NULL, 
	CONSTRAINT pk_documents PRIMARY KEY (id)
);
CREATE TABLE effects (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	run_id INTEGER NOT NULL, 
	turn VARCHAR NOT NULL, 
	tool VARCHAR NOT NULL, 
	arguments VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	result VARCHAR NOT NULL, 
	note VARCHAR NOT NULL, 
	CONSTRAINT fk_effects_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE jobs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	request VARCHAR NOT NULL, 
	taken BOOLEAN NOT NULL, 
	outcome VARCHAR
);
CREATE TABLE metrics (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	spec VARCHAR NOT NULL
);
INSERT INTO "metrics" VALUES(1,'{"name":"exact_match","type":"exact_match","options":{"report_only":false,"extract":null,"output":null,"case_sensitive":true}}');
INSERT INTO "metrics" VALUES(2,'{"name":"contains","type":"contains","options":{"report_only":true,"extract":null,"output":null,"look_for":"both","case_sensitive":false,"whole_words":false}}');
INSERT INTO "metrics" VALUES(3,'{"name":"ruling","type":"mission_success","options":{"report_only":false,"judge":{"model":"openai/gpt-4o-mini","connection":null,"base_url":null,"api_base":null,"api_key_env":null,"params":{"temperature":null,"max_tokens":null,"max_completion_tokens":null,"top_p":null,"seed":null,"stop":[],"presence_penalty":null,"frequency_penalty":null,"reasoning_effort":null,"response_format":null,"extra_body":null},"price":null,"timeout":300.0},"prompt":"A user talked with an assistant to reach a goal. Decide whether the conversation reached the expected result.\nGo by what the assistant said and what its tools returned. A promise to do something is not a result.\n\nGoal: {goal}\n\nExpected result: {expected}\n\nConversation: {transcript}","missions_only":true}}');
CREATE TABLE round_cases (
	round_id INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	case_version INTEGER NOT NULL, 
	only_for_run INTEGER, 
	CONSTRAINT pk_round_cases PRIMARY KEY (round_id, position), 
	CONSTRAINT fk_round_cases_case_version FOREIGN KEY(case_version) REFERENCES cases (id) ON DELETE RESTRICT, 
	CONSTRAINT fk_round_cases_only_for_run FOREIGN KEY(only_for_run) REFERENCES runs (id) ON DELETE CASCADE, 
	CONSTRAINT fk_round_cases_round_id FOREIGN KEY(round_id) REFERENCES rounds (id) ON DELETE CASCADE
);
INSERT INTO "round_cases" VALUES(1,0,1,NULL);
INSERT INTO "round_cases" VALUES(1,1,2,NULL);
INSERT INTO "round_cases" VALUES(1,2,3,NULL);
CREATE TABLE rounds (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	benchmark_id INTEGER, 
	benchmark_name VARCHAR NOT NULL, 
	dataset_name VARCHAR NOT NULL, 
	dataset_revision INTEGER NOT NULL, 
	"plan" VARCHAR NOT NULL, 
	budget FLOAT, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT fk_rounds_benchmark_id FOREIGN KEY(benchmark_id) REFERENCES benchmarks (id) ON DELETE SET NULL
);
INSERT INTO "rounds" VALUES(1,1,'capitals','capitals',1,'{"metrics":[{"name":"exact_match","type":"exact_match","options":{"report_only":false,"extract":null,"output":null,"case_sensitive":true}},{"name":"contains","type":"contains","options":{"report_only":true,"extract":null,"output":null,"look_for":"both","case_sensitive":false,"whole_words":false}}],"layout":{"variables":["old","new"]}}',NULL,'2027-01-02 13:35:53.748398');
CREATE TABLE runs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	round_id INTEGER NOT NULL, 
	track_id INTEGER, 
	track_name VARCHAR NOT NULL, 
	track_version INTEGER NOT NULL, 
	is_draft BOOLEAN NOT NULL, 
	label VARCHAR NOT NULL, 
	note VARCHAR NOT NULL, 
	spent FLOAT NOT NULL, 
	evaluation_cost FLOAT, 
	colour INTEGER NOT NULL, 
	spec VARCHAR NOT NULL, 
	total INTEGER NOT NULL, 
	status VARCHAR NOT NULL, 
	message VARCHAR NOT NULL, 
	stop_requested BOOLEAN NOT NULL, 
	for_worker BOOLEAN NOT NULL, 
	executor VARCHAR, 
	heartbeat_at DATETIME NOT NULL, 
	takeovers INTEGER NOT NULL, 
	summary VARCHAR, 
	CONSTRAINT fk_runs_round_id FOREIGN KEY(round_id) REFERENCES rounds (id) ON DELETE RESTRICT, 
	CONSTRAINT fk_runs_track_id FOREIGN KEY(track_id) REFERENCES tracks (id) ON DELETE SET NULL
);
INSERT INTO "runs" VALUES(1,1,1,'old',1,0,'','',0.0,0.0,1,'{"recorded":"old"}',3,'finished','',0,0,NULL,'2027-01-02 13:35:53.783502',0,'{"total":3,"passed":2,"failed":1,"metrics":{"exact_match":{"mean":0.6666666666666666,"scored":3},"contains":{"mean":1.0,"scored":3}}}');
INSERT INTO "runs" VALUES(2,1,2,'new',1,0,'','',0.0,0.0,2,'{"recorded":"new"}',3,'finished','',0,0,NULL,'2027-01-02 13:35:53.771911',0,'{"total":3,"passed":1,"failed":1,"errors":1,"metrics":{"exact_match":{"mean":0.5,"scored":2},"contains":{"mean":0.5,"scored":2}}}');
CREATE TABLE scores (
	run_id INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	iteration INTEGER NOT NULL, 
	name VARCHAR NOT NULL, 
	turn INTEGER NOT NULL, 
	source VARCHAR NOT NULL, 
	metric VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	value FLOAT, 
	text VARCHAR, 
	passed BOOLEAN, 
	decides BOOLEAN NOT NULL, 
	reason VARCHAR NOT NULL, 
	CONSTRAINT pk_scores PRIMARY KEY (run_id, position, iteration, name, turn, source), 
	CONSTRAINT fk_scores_run_id FOREIGN KEY(run_id, position, iteration) REFERENCES conversations (run_id, position, iteration) ON DELETE CASCADE
);
INSERT INTO "scores" VALUES(2,0,1,'exact_match',1,'scorer','exact_match','scored',0.0,NULL,0,1,'Got ''Lyon'', expected ''Paris''.');
INSERT INTO "scores" VALUES(2,0,1,'contains',1,'scorer','contains','scored',0.0,NULL,NULL,0,'Missing ''Paris''.');
INSERT INTO "scores" VALUES(2,1,1,'exact_match',1,'scorer','exact_match','scored',1.0,NULL,1,1,'Same as the expected answer.');
INSERT INTO "scores" VALUES(2,1,1,'contains',1,'scorer','contains','scored',1.0,NULL,NULL,0,'Found ''Oslo''.');
INSERT INTO "scores" VALUES(1,0,1,'exact_match',1,'scorer','exact_match','scored',1.0,NULL,1,1,'Same as the expected answer.');
INSERT INTO "scores" VALUES(1,0,1,'contains',1,'scorer','contains','scored',1.0,NULL,NULL,0,'Found ''Paris''.');
INSERT INTO "scores" VALUES(1,1,1,'exact_match',1,'scorer','exact_match','scored',0.0,NULL,0,1,'Got ''oslo'', expected ''Oslo''.');
INSERT INTO "scores" VALUES(1,1,1,'contains',1,'scorer','contains','scored',1.0,NULL,NULL,0,'Found ''Oslo''.');
INSERT INTO "scores" VALUES(1,2,1,'exact_match',1,'scorer','exact_match','scored',1.0,NULL,1,1,'Same as the expected answer.');
INSERT INTO "scores" VALUES(1,2,1,'contains',1,'scorer','contains','scored',1.0,NULL,NULL,0,'Found ''Lima''.');
CREATE TABLE track_versions (
	track_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	state VARCHAR NOT NULL, 
	spec VARCHAR NOT NULL, 
	note VARCHAR NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_track_versions PRIMARY KEY (track_id, number), 
	CONSTRAINT fk_track_versions_track_id FOREIGN KEY(track_id) REFERENCES tracks (id) ON DELETE CASCADE
);
INSERT INTO "track_versions" VALUES(1,1,'published','{"recorded":"old"}','First version','2027-01-02 13:35:53.735907');
INSERT INTO "track_versions" VALUES(2,1,'published','{"recorded":"new"}','First version','2027-01-02 13:35:53.736719');
CREATE TABLE tracks (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name VARCHAR NOT NULL, 
	owner VARCHAR NOT NULL, 
	CONSTRAINT uq_tracks_owner_name UNIQUE (owner, name)
);
INSERT INTO "tracks" VALUES(1,'old','capitals');
INSERT INTO "tracks" VALUES(2,'new','capitals');
CREATE TABLE turns (
	run_id INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	iteration INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	input_tokens INTEGER, 
	output_tokens INTEGER, 
	cost FLOAT, 
	latency_ms FLOAT, 
	cut_off BOOLEAN NOT NULL, 
	input VARCHAR NOT NULL, 
	output VARCHAR NOT NULL, 
	tool_calls VARCHAR, 
	extras VARCHAR, 
	CONSTRAINT pk_turns PRIMARY KEY (run_id, position, iteration, number), 
	CONSTRAINT fk_turns_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "turns" VALUES(2,0,1,1,NULL,NULL,NULL,NULL,0,'France','Lyon',NULL,NULL);
INSERT INTO "turns" VALUES(2,1,1,1,NULL,NULL,NULL,NULL,0,'Norway','Oslo',NULL,NULL);
INSERT INTO "turns" VALUES(1,0,1,1,NULL,NULL,NULL,NULL,0,'France','Paris',NULL,NULL);
INSERT INTO "turns" VALUES(1,1,1,1,NULL,NULL,NULL,NULL,0,'Norway','oslo',NULL,NULL);
INSERT INTO "turns" VALUES(1,2,1,1,NULL,NULL,NULL,NULL,0,'Peru','Lima',NULL,NULL);
CREATE INDEX ix_cases_dataset_id_block_category_kind_tags_is_mission_trials ON cases (dataset_id, block, category, kind, tags, is_mission, trials);
CREATE INDEX ix_cases_dataset_id_position ON cases (dataset_id, position);
CREATE INDEX ix_effects_run_id ON effects (run_id);
CREATE INDEX ix_round_cases_case_version ON round_cases (case_version);
CREATE INDEX ix_round_cases_only_for_run ON round_cases (only_for_run);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('datasets',1);
INSERT INTO "sqlite_sequence" VALUES('cases',3);
INSERT INTO "sqlite_sequence" VALUES('tracks',2);
INSERT INTO "sqlite_sequence" VALUES('metrics',3);
INSERT INTO "sqlite_sequence" VALUES('benchmarks',1);
INSERT INTO "sqlite_sequence" VALUES('rounds',1);
INSERT INTO "sqlite_sequence" VALUES('runs',2);
COMMIT;
