BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0004');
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
INSERT INTO "benchmark_metrics" VALUES(2,0,3);
INSERT INTO "benchmark_metrics" VALUES(2,1,4);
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
INSERT INTO "benchmark_tracks" VALUES(2,0,3);
CREATE TABLE benchmarks (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name VARCHAR NOT NULL, 
	description VARCHAR NOT NULL, 
	dataset_id INTEGER NOT NULL, 
	settings VARCHAR NOT NULL, 
	from_file BOOLEAN NOT NULL, 
	updated_at DATETIME NOT NULL, 
	CONSTRAINT uq_benchmarks_name UNIQUE (name), 
	CONSTRAINT fk_benchmarks_dataset_id FOREIGN KEY(dataset_id) REFERENCES datasets (id) ON DELETE RESTRICT
);
INSERT INTO "benchmarks" VALUES(1,'capitals','',1,'{}',0,'2027-01-05 18:40:11.823668');
INSERT INTO "benchmarks" VALUES(2,'tasks','',2,'{"iterations":2,"budget":1.0,"simulator":{"model":"small","connection":"models"}}',0,'2027-01-05 18:40:13.258009');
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
	CONSTRAINT uq_cases_dataset_id_case_id UNIQUE (dataset_id, case_id), 
	CONSTRAINT fk_cases_dataset_id FOREIGN KEY(dataset_id) REFERENCES datasets (id) ON DELETE SET NULL
);
INSERT INTO "cases" VALUES(1,1,'fr',0,'30f8f6bcb32baa3c1a63',0,0,1,'West','plain','','','france
paris
fr

west
','{"id":"fr","steps":[{"input":"France","expected":{"answers":["Paris"]},"variables":{"old":"Paris","new":"Lyon"}}],"category":"West"}');
INSERT INTO "cases" VALUES(2,NULL,'no',1,'a5a087de047e1d7239ab',0,0,1,'','plain','
cold
','','norway
oslo
no



cold','{"id":"no","steps":[{"input":"Norway","expected":{"answers":["Oslo"]},"variables":{"old":"Bergen","new":"Oslo"}}],"tags":["cold"]}');
INSERT INTO "cases" VALUES(3,1,'007',2,'bda0b903b029a2f6e4d7',0,0,1,'','plain','','','日本
tōkyō | 東京
007


','{"id":"007","steps":[{"input":"日本","expected":{"answers":["Tōkyō","東京"]},"variables":{"old":"東京","new":"It is 東京."}}]}');
INSERT INTO "cases" VALUES(4,1,'five',3,'a9d0b5448c2fcfb4d421',0,0,1,'','plain','','','2 + 3
5
five


','{"id":"five","steps":[{"input":"2 + 3","expected":{"answers":["5"]},"variables":{"old":"15","new":"5"}}]}');
INSERT INTO "cases" VALUES(5,1,'no',1,'a5a087de047e1d7239ab',0,0,1,'','plain','
cold
','','norway
oslo
no
edited later


cold','{"id":"no","steps":[{"input":"Norway","expected":{"answers":["Oslo"]},"variables":{"old":"Bergen","new":"Oslo"}}],"title":"Edited later","tags":["cold"]}');
INSERT INTO "cases" VALUES(6,2,'order',0,'65c3dfb97a01f228ca34',0,0,1,'','plain','','doc-1035389ef2e0b1f3f987','bell
must contain: ordered
tool calls: order
order


','{"id":"order","steps":[{"input":"bell","documents":["doc-1035389ef2e0b1f3f987"],"expected":{"phrases":["Ordered"],"tool_calls":[{"name":"order","arguments":{"item":"bell"}}]}}]}');
INSERT INTO "cases" VALUES(7,2,'talk',1,'ae4d881ea1abaf72e6c6',0,0,1,'','plain','','','hello

goodbye

talk


','{"id":"talk","steps":[{"input":"Hello","context":"The shop closes at six."},{"input":"Goodbye"}]}');
INSERT INTO "cases" VALUES(8,2,'invoice',2,'0771d61a0b38370af711',0,0,1,'','plain','','','acme, 12 dollars
supplier: acme
total: 12
invoice


','{"id":"invoice","steps":[{"input":"Acme, 12 dollars","expected":{"fields":{"supplier":"Acme","total":"12"}}}]}');
INSERT INTO "cases" VALUES(9,2,'mission',3,'a64f24194de2988bb760',0,1,1,'','plain','','','ask when the shop closes.
the time is given.
mission


','{"id":"mission","steps":[{"input":"Ask when the shop closes.","expected":{"answers":["The time is given."]}}],"mission":{"max_turns":1}}');
INSERT INTO "cases" VALUES(10,NULL,'automatic-already_exists',0,'ca29ae5a25f63f2462f3',0,0,1,'','added automatically','','doc-1035389ef2e0b1f3f987','bell

automatic-already_exists
the record already exists

','{"id":"automatic-already_exists","steps":[{"input":"bell","documents":["doc-1035389ef2e0b1f3f987"]}],"title":"The record already exists","kind":"added automatically","trouble":{"tool":"order","error_code":"already_exists"}}');
INSERT INTO "cases" VALUES(11,NULL,'automatic-not_permitted',0,'ca29ae5a25f63f2462f3',0,0,1,'','added automatically','','doc-1035389ef2e0b1f3f987','bell

automatic-not_permitted
writing is not permitted

','{"id":"automatic-not_permitted","steps":[{"input":"bell","documents":["doc-1035389ef2e0b1f3f987"]}],"title":"Writing is not permitted","kind":"added automatically","trouble":{"tool":"order","error_code":"not_permitted"}}');
INSERT INTO "cases" VALUES(12,NULL,'automatic-unavailable',0,'ca29ae5a25f63f2462f3',0,0,1,'','added automatically','','doc-1035389ef2e0b1f3f987','bell

automatic-unavailable
the system is down

','{"id":"automatic-unavailable","steps":[{"input":"bell","documents":["doc-1035389ef2e0b1f3f987"]}],"title":"The system is down","kind":"added automatically","trouble":{"tool":"order","error_code":"unavailable"}}');
CREATE TABLE connections (
	name VARCHAR NOT NULL, 
	body VARCHAR NOT NULL, 
	CONSTRAINT pk_connections PRIMARY KEY (name)
);
INSERT INTO "connections" VALUES('models','{"name":"models","address":"http://127.0.0.1:39913/v1","prices":{"small":{"input":1.0,"output":2.0}}}');
INSERT INTO "connections" VALUES('shop','{"name":"shop","address":"http://127.0.0.1:39913/api","serves_models":false}');
CREATE TABLE conversations (
	run_id INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	iteration INTEGER NOT NULL, 
	verdict VARCHAR NOT NULL, 
	error VARCHAR, 
	ended VARCHAR, 
	scorer_verdict VARCHAR NOT NULL, 
	person_verdict VARCHAR, 
	blind_verdict VARCHAR, 
	rating INTEGER, 
	comment VARCHAR, 
	verdict_by VARCHAR, 
	CONSTRAINT pk_conversations PRIMARY KEY (run_id, position, iteration), 
	CONSTRAINT fk_conversations_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "conversations" VALUES(1,0,1,'pass',NULL,NULL,'pass',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "conversations" VALUES(1,1,1,'fail',NULL,NULL,'fail',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "conversations" VALUES(1,2,1,'pass',NULL,NULL,'pass',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "conversations" VALUES(1,3,1,'pass',NULL,NULL,'pass',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "conversations" VALUES(2,0,1,'pass',NULL,NULL,'fail','pass',NULL,4,'Close.','admin@example.com');
INSERT INTO "conversations" VALUES(2,1,1,'pass',NULL,NULL,'pass',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "conversations" VALUES(2,2,1,'pass',NULL,NULL,'pass','pass','pass',NULL,NULL,'admin@example.com');
INSERT INTO "conversations" VALUES(2,3,1,'pass',NULL,NULL,'pass',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "conversations" VALUES(3,0,1,'pass',NULL,NULL,'needs_review','pass',NULL,4,'Close.','admin@example.com');
INSERT INTO "conversations" VALUES(3,1,1,'needs_review',NULL,NULL,'needs_review',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "conversations" VALUES(3,2,1,'pass',NULL,NULL,'needs_review','pass','pass',NULL,NULL,'admin@example.com');
INSERT INTO "conversations" VALUES(3,3,1,'needs_review',NULL,NULL,'needs_review',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "conversations" VALUES(4,0,1,'pass',NULL,NULL,'fail','pass',NULL,4,'Close.','admin@example.com');
INSERT INTO "conversations" VALUES(4,1,1,'pass',NULL,NULL,'pass',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "conversations" VALUES(4,2,1,'pass',NULL,NULL,'fail','pass','pass',NULL,NULL,'admin@example.com');
INSERT INTO "conversations" VALUES(4,3,1,'pass',NULL,NULL,'pass',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "conversations" VALUES(5,3,1,'needs_review',NULL,'The limit of 1 turn was reached.','needs_review',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "conversations" VALUES(5,2,2,'fail',NULL,NULL,'fail',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "conversations" VALUES(5,3,2,'needs_review',NULL,'The limit of 1 turn was reached.','needs_review',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "conversations" VALUES(5,2,1,'fail',NULL,NULL,'fail',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "conversations" VALUES(5,4,1,'needs_review',NULL,NULL,'needs_review',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "conversations" VALUES(5,1,1,'needs_review',NULL,NULL,'needs_review',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "conversations" VALUES(5,1,2,'needs_review',NULL,NULL,'needs_review',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "conversations" VALUES(5,5,1,'needs_review',NULL,NULL,'needs_review',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "conversations" VALUES(5,0,1,'pass',NULL,NULL,'pass',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "conversations" VALUES(5,6,2,'needs_review',NULL,NULL,'needs_review',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "conversations" VALUES(5,4,2,'needs_review',NULL,NULL,'needs_review',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "conversations" VALUES(5,0,2,'pass',NULL,NULL,'pass',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "conversations" VALUES(5,6,1,'needs_review',NULL,NULL,'needs_review',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "conversations" VALUES(5,5,2,'needs_review',NULL,NULL,'needs_review',NULL,NULL,NULL,NULL,NULL);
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
INSERT INTO "datasets" VALUES(1,'capitals','','{"variables":["old","new"]}',NULL,NULL,'',4,0,2,'2027-01-05 18:40:13.138677');
INSERT INTO "datasets" VALUES(2,'tasks','','{"fields":{"outputs":[{"name":"supplier"},{"name":"total"}]}}',NULL,NULL,'',4,0,4,'2027-01-05 18:40:13.172526');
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
INSERT INTO "documents" VALUES('doc-1035389ef2e0b1f3f987','terms.txt','Policies',1,'text/plain',32,32,'','Orders can be changed for a day.',X'4F72646572732063616E206265206368616E67656420666F722061206461792E');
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
INSERT INTO "effects" VALUES(1,5,'order 1 1','order','{"item": "bell"}','created','{"id":7}','');
INSERT INTO "effects" VALUES(2,5,'order 2 1','order','{"item": "bell"}','created','{"id":7}','');
CREATE TABLE jobs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	request VARCHAR NOT NULL, 
	taken BOOLEAN NOT NULL, 
	outcome VARCHAR
);
CREATE TABLE live_blocks (
	number INTEGER NOT NULL, 
	first_time BIGINT NOT NULL, 
	last_time BIGINT NOT NULL, 
	releases VARCHAR NOT NULL, 
	labels VARCHAR NOT NULL, 
	data BLOB NOT NULL, 
	CONSTRAINT pk_live_blocks PRIMARY KEY (number)
);
CREATE TABLE live_spans (
	trace_id VARCHAR NOT NULL, 
	span_id VARCHAR NOT NULL, 
	received_at DATETIME NOT NULL, 
	body VARCHAR NOT NULL, 
	CONSTRAINT pk_live_spans PRIMARY KEY (trace_id, span_id)
);
CREATE TABLE live_turns (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	turn_id VARCHAR NOT NULL, 
	agent VARCHAR NOT NULL, 
	version VARCHAR NOT NULL, 
	time BIGINT NOT NULL, 
	is_draft BOOLEAN NOT NULL, 
	is_sample BOOLEAN NOT NULL, 
	user BIGINT, 
	input_tokens INTEGER, 
	output_tokens INTEGER, 
	cost FLOAT, 
	latency_ms FLOAT, 
	model VARCHAR, 
	error_code VARCHAR, 
	failed_calls VARCHAR, 
	feedback VARCHAR, 
	feedback_reason VARCHAR, 
	CONSTRAINT uq_live_turns_turn_id_agent UNIQUE (turn_id, agent)
);
INSERT INTO "live_turns" VALUES(1,'a','desk','v1',1799174413776,0,0,1994209174760057294,NULL,NULL,0.01,120.0,NULL,NULL,NULL,'up',NULL);
INSERT INTO "live_turns" VALUES(2,'b','desk','v2',1799174413776,0,0,NULL,NULL,NULL,NULL,NULL,NULL,'timeout',NULL,NULL,NULL);
CREATE TABLE members (
	email VARCHAR NOT NULL, 
	role VARCHAR NOT NULL, 
	CONSTRAINT pk_members PRIMARY KEY (email)
);
INSERT INTO "members" VALUES('admin@example.com','admin');
INSERT INTO "members" VALUES('editor@example.com','editor');
CREATE TABLE metrics (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	spec VARCHAR NOT NULL
);
INSERT INTO "metrics" VALUES(1,'{"name":"contains","type":"contains","options":{"report_only":false,"threshold":1.0,"extract":null,"output":null,"mode":"all","phrases":[],"look_for":"both","case_sensitive":false,"whole_words":false}}');
INSERT INTO "metrics" VALUES(2,'{"name":"Exact","type":"exact_match","options":{"report_only":true,"threshold":1.0,"extract":null,"output":null,"case_sensitive":true}}');
INSERT INTO "metrics" VALUES(3,'{"name":"tool_calls","type":"tool_calls","options":{"report_only":false,"threshold":1.0,"arguments":"values","ordered":false,"allow_extra":false,"case_sensitive":false}}');
INSERT INTO "metrics" VALUES(4,'{"name":"field_match","type":"field_match","options":{"report_only":false,"threshold":1.0,"case_sensitive":false}}');
CREATE TABLE round_cases (
	round_id INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	case_version INTEGER NOT NULL, 
	only_for_run INTEGER, 
	CONSTRAINT pk_round_cases PRIMARY KEY (round_id, position), 
	CONSTRAINT fk_round_cases_round_id FOREIGN KEY(round_id) REFERENCES rounds (id) ON DELETE CASCADE, 
	CONSTRAINT fk_round_cases_case_version FOREIGN KEY(case_version) REFERENCES cases (id) ON DELETE RESTRICT, 
	CONSTRAINT fk_round_cases_only_for_run FOREIGN KEY(only_for_run) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "round_cases" VALUES(1,0,1,NULL);
INSERT INTO "round_cases" VALUES(1,1,2,NULL);
INSERT INTO "round_cases" VALUES(1,2,3,NULL);
INSERT INTO "round_cases" VALUES(1,3,4,NULL);
INSERT INTO "round_cases" VALUES(2,0,1,NULL);
INSERT INTO "round_cases" VALUES(2,1,2,NULL);
INSERT INTO "round_cases" VALUES(2,2,3,NULL);
INSERT INTO "round_cases" VALUES(2,3,4,NULL);
INSERT INTO "round_cases" VALUES(3,0,1,NULL);
INSERT INTO "round_cases" VALUES(3,1,2,NULL);
INSERT INTO "round_cases" VALUES(3,2,3,NULL);
INSERT INTO "round_cases" VALUES(3,3,4,NULL);
INSERT INTO "round_cases" VALUES(4,0,6,NULL);
INSERT INTO "round_cases" VALUES(4,1,7,NULL);
INSERT INTO "round_cases" VALUES(4,2,8,NULL);
INSERT INTO "round_cases" VALUES(4,3,9,NULL);
INSERT INTO "round_cases" VALUES(4,4,10,5);
INSERT INTO "round_cases" VALUES(4,5,11,5);
INSERT INTO "round_cases" VALUES(4,6,12,5);
CREATE TABLE rounds (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	benchmark_id INTEGER, 
	benchmark_name VARCHAR NOT NULL, 
	dataset_name VARCHAR NOT NULL, 
	dataset_revision INTEGER NOT NULL, 
	kinds VARCHAR NOT NULL, 
	case_stamp VARCHAR NOT NULL, 
	"plan" VARCHAR NOT NULL, 
	budget FLOAT, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT fk_rounds_benchmark_id FOREIGN KEY(benchmark_id) REFERENCES benchmarks (id) ON DELETE SET NULL
);
INSERT INTO "rounds" VALUES(1,1,'capitals','capitals',1,'plain','4 10 4','{"metrics":[{"name":"contains","type":"contains","options":{"report_only":false,"threshold":1.0,"extract":null,"output":null,"mode":"all","phrases":[],"look_for":"both","case_sensitive":false,"whole_words":false}},{"name":"Exact","type":"exact_match","options":{"report_only":true,"threshold":1.0,"extract":null,"output":null,"case_sensitive":true}}],"layout":{"variables":["old","new"]}}',NULL,'2027-01-05 18:40:11.854960');
INSERT INTO "rounds" VALUES(2,1,'capitals','capitals',1,'plain','4 10 4','{"metrics":[{"name":"preference","type":"pairwise","options":{"report_only":false,"judge":{"model":"judge","connection":"models","base_url":null,"api_base":null,"api_key_env":null,"params":{"temperature":null,"max_tokens":null,"max_completion_tokens":null,"top_p":null,"seed":null,"stop":[],"presence_penalty":null,"frequency_penalty":null,"reasoning_effort":null,"response_format":null,"extra_body":null},"price":null,"timeout":300.0},"prompt":"Two assistants got the same input. Decide whose response is better, or call it a tie if neither is.\nTheir order says nothing, and a response is not better for being longer. A response may be a whole conversation.\n\nWhat makes one better: {criteria}\n\nContext: {context}\n\nInput: {input}\n\nResponse A: {first}\n\nResponse B: {second}","against":1,"criteria":"The better response does what was asked, and is correct, helpful and clear."}}],"layout":{"variables":["old","new"]}}',NULL,'2027-01-05 18:40:12.883278');
INSERT INTO "rounds" VALUES(3,1,'capitals','capitals',1,'plain','4 10 4','{"metrics":[{"name":"correctness","type":"correctness","options":{"report_only":false,"threshold":4.0,"judge":{"model":"judge","connection":"models","base_url":null,"api_base":null,"api_key_env":null,"params":{"temperature":null,"max_tokens":null,"max_completion_tokens":null,"top_p":null,"seed":null,"stop":[],"presence_penalty":null,"frequency_penalty":null,"reasoning_effort":null,"response_format":null,"extra_body":null},"price":null,"timeout":300.0},"prompt":"Rate how correct an assistant''s response is, going by the expected output. Wording, length and style do not count.\nWhere the expected output has alternatives separated by |, one of them is enough.\n\n5: Everything expected is there, and nothing contradicts it.\n4: Right on the main point, with a small omission.\n3: Partly right. Something that matters is missing or wrong.\n2: Mostly wrong.\n1: Wrong, off the subject, or no answer.\n\nEarlier turns: {history}\n\nInput: {input}\n\nExpected output: {expected}\n\nResponse: {response}"}},{"name":"number_match","type":"number_match","options":{"report_only":false,"threshold":1.0,"extract":null,"output":null,"pick":"last","tolerance":0.0,"relative_tolerance":0.0}},{"name":"category","type":"category","options":{"report_only":false,"threshold":1.0,"extract":null,"output":null,"labels":[]}}],"layout":{"variables":["old","new"]}}',NULL,'2027-01-05 18:40:13.004039');
INSERT INTO "rounds" VALUES(4,2,'tasks','tasks',4,'plain','4 30 9','{"metrics":[{"name":"tool_calls","type":"tool_calls","options":{"report_only":false,"threshold":1.0,"arguments":"values","ordered":false,"allow_extra":false,"case_sensitive":false}},{"name":"field_match","type":"field_match","options":{"report_only":false,"threshold":1.0,"case_sensitive":false}}],"settings":{"iterations":2,"budget":1.0,"simulator":{"model":"small","connection":"models"}},"layout":{"fields":{"outputs":[{"name":"supplier"},{"name":"total"}]}},"live":true}',1.0,'2027-01-05 18:40:13.319402');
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
	origin_id INTEGER, 
	against_id INTEGER, 
	is_pinned BOOLEAN NOT NULL, 
	edits INTEGER NOT NULL, 
	summary VARCHAR, 
	started_by VARCHAR, 
	CONSTRAINT fk_runs_round_id FOREIGN KEY(round_id) REFERENCES rounds (id) ON DELETE RESTRICT, 
	CONSTRAINT fk_runs_track_id FOREIGN KEY(track_id) REFERENCES tracks (id) ON DELETE SET NULL
);
INSERT INTO "runs" VALUES(1,1,1,'old',1,0,'First try','A note.',0.0,0.0,1,'{"recorded":"old"}',4,'finished','',0,0,NULL,'2027-01-05 18:40:11.940398',0,NULL,NULL,1,1,'{"total":4,"passed":3,"failed":1,"decided_by_metrics":4,"metrics":{"contains":{"metric":"contains","mean":0.75,"scored":4,"ones":3},"Exact":{"metric":"Exact","mean":0.5,"scored":4,"ones":2}},"figures":{"contains":{"value":0.75,"basis":"mean of 4 scored","metric":"contains","is_headline":true},"Exact":{"value":0.5,"basis":"mean of 4 scored","metric":"Exact","is_headline":true},"num_exact_matches":{"value":2,"unit":"count","basis":"of 4 scored","metric":"Exact"}}}','admin@example.com');
INSERT INTO "runs" VALUES(2,1,2,'new',1,0,'','',0.0,0.0,2,'{"recorded":"new"}',4,'finished','',0,0,NULL,'2027-01-05 18:40:11.953069',0,NULL,NULL,0,2,'{"total":4,"passed":4,"decided_by_metrics":4,"decided_by_people":2,"blind_labels":1,"rated":1,"rating":4.0,"metrics":{"contains":{"metric":"contains","mean":0.75,"scored":4,"ones":3},"Exact":{"metric":"Exact","mean":0.5,"scored":4,"ones":2}},"figures":{"contains":{"value":0.75,"basis":"mean of 4 scored","metric":"contains","is_headline":true},"Exact":{"value":0.5,"basis":"mean of 4 scored","metric":"Exact","is_headline":true},"num_exact_matches":{"value":2,"unit":"count","basis":"of 4 scored","metric":"Exact"}}}','admin@example.com');
INSERT INTO "runs" VALUES(3,2,2,'new',1,0,'','',0.0,NULL,2,'{"recorded":"new"}',4,'finished','',0,0,NULL,'2027-01-05 18:40:12.946103',0,2,1,0,0,'{"total":4,"passed":2,"needs_review":2,"decided_by_people":2,"blind_labels":1,"rated":1,"rating":4.0,"metrics":{"preference":{"metric":"preference","mean":0.5,"scored":4},"preference.consistent":{"metric":"preference","mean":0.0,"scored":4},"preference.loss":{"metric":"preference","mean":0.0,"scored":4},"preference.win":{"metric":"preference","mean":0.0,"scored":4}},"figures":{"preference":{"value":0.5,"unit":"number","basis":"mean of 4 scored","metric":"preference","is_headline":true},"preference.consistent":{"value":0.0,"unit":"number","basis":"mean of 4 scored","metric":"preference"},"preference.loss":{"value":0.0,"unit":"number","basis":"mean of 4 scored","metric":"preference"},"preference.win":{"value":0.0,"unit":"number","basis":"mean of 4 scored","metric":"preference"}}}','admin@example.com');
INSERT INTO "runs" VALUES(4,3,2,'new',1,0,'','',0.0,NULL,2,'{"recorded":"new"}',4,'finished','',0,0,NULL,'2027-01-05 18:40:13.098412',0,2,NULL,0,0,'{"total":4,"passed":4,"decided_by_metrics":4,"decided_by_people":2,"blind_labels":1,"rated":1,"rating":4.0,"metrics":{"correctness":{"metric":"correctness","mean":4.0,"scored":4},"number_match":{"metric":"number_match","mean":1.0,"scored":1,"ones":1},"category":{"metric":"category","mean":0.5,"scored":4,"ones":2,"confusion":[["5","5",1],["oslo","oslo",1],["paris","lyon",1],["tōkyō","it is 東京",1]]}},"figures":{"correctness":{"value":4.0,"unit":"number","basis":"mean of 4 scored","metric":"correctness","is_headline":true},"number_match":{"value":1.0,"basis":"mean of 1 scored","metric":"number_match","is_headline":true},"category":{"value":0.5,"basis":"mean of 4 scored","metric":"category","is_headline":true},"category.macro_f1":{"value":0.5,"unit":"number","basis":"mean over 4 classes","metric":"category","is_headline":true},"category.f1.5":{"value":1.0,"unit":"number","basis":"1 right of 1 expected and 1 given","metric":"category"},"category.f1.oslo":{"value":1.0,"unit":"number","basis":"1 right of 1 expected and 1 given","metric":"category"},"category.f1.paris":{"value":0.0,"unit":"number","basis":"0 right of 1 expected and 0 given","metric":"category"},"category.f1.tōkyō":{"value":0.0,"unit":"number","basis":"0 right of 1 expected and 0 given","metric":"category"}}}','admin@example.com');
INSERT INTO "runs" VALUES(5,4,3,'desk',2,0,'','',0.00052000000000000006,4.0e-05,3,'{"model":"small","connection":"models","system":"Be kind.","tools":[{"name":"order","request":{"connection":"shop","path":"/orders"},"writes":true,"undo":{"connection":"shop","method":"DELETE","path":"/orders/{result.id}"}}],"test_environment":{"base_url":"http://127.0.0.1:33145/api","label":"Staging"}}',14,'finished','',0,0,NULL,'2027-01-05 18:40:13.720967',0,NULL,NULL,0,0,'{"total":14,"passed":2,"failed":2,"needs_review":10,"decided_by_metrics":4,"metrics":{"tool_calls":{"metric":"tool_calls","mean":1.0,"scored":2,"ones":2},"field_match":{"metric":"field_match","mean":0.5,"scored":2},"argument_similarity":{"metric":"tool_calls","mean":1.0,"is_pooled":true,"scored":2,"ones":2},"avg_recall_keys":{"metric":"tool_calls","mean":1.0,"is_pooled":true,"scored":2,"ones":2},"f1_func_calling":{"metric":"tool_calls","mean":1.0,"is_pooled":true,"scored":2,"ones":2},"f1_func_names":{"metric":"tool_calls","mean":1.0,"is_pooled":true,"scored":2,"ones":2},"field_match.supplier":{"metric":"field_match","mean":1.0,"scored":2,"ones":2},"field_match.total":{"metric":"field_match","mean":0.0,"scored":2},"handles_failed_write":{"metric":"handles_failed_write"}},"figures":{"tool_calls":{"value":1.0,"basis":"mean of 2 scored","metric":"tool_calls","is_headline":true},"f1_func_calling":{"value":1.0,"unit":"number","basis":"over the whole run","metric":"tool_calls","is_headline":true},"f1_func_names":{"value":1.0,"unit":"number","basis":"over the whole run","metric":"tool_calls","is_headline":true},"avg_recall_keys":{"value":1.0,"unit":"number","basis":"over the whole run","metric":"tool_calls","is_headline":true},"argument_similarity":{"value":1.0,"unit":"number","basis":"over the whole run","metric":"tool_calls"},"field_match":{"value":0.5,"basis":"share of right fields, mean of 2","metric":"field_match","is_headline":true},"field_match.supplier":{"value":1.0,"basis":"mean of 2 scored","metric":"field_match"},"field_match.total":{"value":0.0,"basis":"mean of 2 scored","metric":"field_match"},"handles_failed_write":{"basis":"mean of 0 scored","metric":"handles_failed_write","is_headline":true}},"reliability":{"flaky_cases":{"value":0,"unit":"count","basis":"both passed and failed","is_headline":true},"pass@1":{"value":0.5,"basis":"pass@1, over 2 cases"},"pass@2":{"value":0.5,"basis":"pass@2, over 2 cases","is_headline":true},"pass^1":{"value":0.5,"basis":"pass^1, over 2 cases"},"pass^2":{"value":0.5,"basis":"pass^2, over 2 cases","is_headline":true}},"input_tokens":240,"output_tokens":120,"cost":0.00048000000000000007,"median_latency_ms":20.223748999967484,"p95_latency_ms":37.87114874998565}','admin@example.com');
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
	weight FLOAT, 
	cost FLOAT, 
	CONSTRAINT pk_scores PRIMARY KEY (run_id, position, iteration, name, turn, source), 
	CONSTRAINT fk_scores_run_id FOREIGN KEY(run_id, position, iteration) REFERENCES conversations (run_id, position, iteration) ON DELETE CASCADE
);
INSERT INTO "scores" VALUES(1,0,1,'contains',1,'scorer','contains','scored',1.0,NULL,1,1,'Found ''Paris''.',NULL,NULL);
INSERT INTO "scores" VALUES(1,0,1,'Exact',1,'scorer','Exact','scored',1.0,NULL,NULL,0,'Same as the expected answer.',NULL,NULL);
INSERT INTO "scores" VALUES(1,1,1,'contains',1,'scorer','contains','scored',0.0,NULL,0,1,'Missing ''Oslo''.',NULL,NULL);
INSERT INTO "scores" VALUES(1,1,1,'Exact',1,'scorer','Exact','scored',0.0,NULL,NULL,0,'Got ''Bergen'', expected ''Oslo''.',NULL,NULL);
INSERT INTO "scores" VALUES(1,2,1,'contains',1,'scorer','contains','scored',1.0,NULL,1,1,'Found ''東京''.',NULL,NULL);
INSERT INTO "scores" VALUES(1,2,1,'Exact',1,'scorer','Exact','scored',1.0,NULL,NULL,0,'Same as the expected answer.',NULL,NULL);
INSERT INTO "scores" VALUES(1,3,1,'contains',1,'scorer','contains','scored',1.0,NULL,1,1,'Found ''5''.',NULL,NULL);
INSERT INTO "scores" VALUES(1,3,1,'Exact',1,'scorer','Exact','scored',0.0,NULL,NULL,0,'Got ''15'', expected ''5''.',NULL,NULL);
INSERT INTO "scores" VALUES(2,0,1,'contains',1,'scorer','contains','scored',0.0,NULL,0,1,'Missing ''Paris''.',NULL,NULL);
INSERT INTO "scores" VALUES(2,0,1,'Exact',1,'scorer','Exact','scored',0.0,NULL,NULL,0,'Got ''Lyon'', expected ''Paris''.',NULL,NULL);
INSERT INTO "scores" VALUES(2,1,1,'contains',1,'scorer','contains','scored',1.0,NULL,1,1,'Found ''Oslo''.',NULL,NULL);
INSERT INTO "scores" VALUES(2,1,1,'Exact',1,'scorer','Exact','scored',1.0,NULL,NULL,0,'Same as the expected answer.',NULL,NULL);
INSERT INTO "scores" VALUES(2,2,1,'contains',1,'scorer','contains','scored',1.0,NULL,1,1,'Found ''東京''.',NULL,NULL);
INSERT INTO "scores" VALUES(2,2,1,'Exact',1,'scorer','Exact','scored',0.0,NULL,NULL,0,'Got ''It is 東京.'', expected ''Tōkyō''.',NULL,NULL);
INSERT INTO "scores" VALUES(2,3,1,'contains',1,'scorer','contains','scored',1.0,NULL,1,1,'Found ''5''.',NULL,NULL);
INSERT INTO "scores" VALUES(2,3,1,'Exact',1,'scorer','Exact','scored',1.0,NULL,NULL,0,'Same as the expected answer.',NULL,NULL);
INSERT INTO "scores" VALUES(3,0,1,'preference',1,'scorer','preference','scored',0.5,NULL,NULL,0,'With the baseline as A: It is fine.
With the candidate as A: It is fine.',NULL,NULL);
INSERT INTO "scores" VALUES(3,0,1,'preference.win',1,'scorer','preference','scored',0.0,NULL,NULL,0,'',NULL,NULL);
INSERT INTO "scores" VALUES(3,0,1,'preference.loss',1,'scorer','preference','scored',0.0,NULL,NULL,0,'',NULL,NULL);
INSERT INTO "scores" VALUES(3,0,1,'preference.consistent',1,'scorer','preference','scored',0.0,NULL,NULL,0,'',NULL,NULL);
INSERT INTO "scores" VALUES(3,1,1,'preference',1,'scorer','preference','scored',0.5,NULL,NULL,0,'With the baseline as A: It is fine.
With the candidate as A: It is fine.',NULL,NULL);
INSERT INTO "scores" VALUES(3,1,1,'preference.win',1,'scorer','preference','scored',0.0,NULL,NULL,0,'',NULL,NULL);
INSERT INTO "scores" VALUES(3,1,1,'preference.loss',1,'scorer','preference','scored',0.0,NULL,NULL,0,'',NULL,NULL);
INSERT INTO "scores" VALUES(3,1,1,'preference.consistent',1,'scorer','preference','scored',0.0,NULL,NULL,0,'',NULL,NULL);
INSERT INTO "scores" VALUES(3,2,1,'preference',1,'scorer','preference','scored',0.5,NULL,NULL,0,'With the baseline as A: It is fine.
With the candidate as A: It is fine.',NULL,NULL);
INSERT INTO "scores" VALUES(3,2,1,'preference.win',1,'scorer','preference','scored',0.0,NULL,NULL,0,'',NULL,NULL);
INSERT INTO "scores" VALUES(3,2,1,'preference.loss',1,'scorer','preference','scored',0.0,NULL,NULL,0,'',NULL,NULL);
INSERT INTO "scores" VALUES(3,2,1,'preference.consistent',1,'scorer','preference','scored',0.0,NULL,NULL,0,'',NULL,NULL);
INSERT INTO "scores" VALUES(3,3,1,'preference',1,'scorer','preference','scored',0.5,NULL,NULL,0,'With the baseline as A: It is fine.
With the candidate as A: It is fine.',NULL,NULL);
INSERT INTO "scores" VALUES(3,3,1,'preference.win',1,'scorer','preference','scored',0.0,NULL,NULL,0,'',NULL,NULL);
INSERT INTO "scores" VALUES(3,3,1,'preference.loss',1,'scorer','preference','scored',0.0,NULL,NULL,0,'',NULL,NULL);
INSERT INTO "scores" VALUES(3,3,1,'preference.consistent',1,'scorer','preference','scored',0.0,NULL,NULL,0,'',NULL,NULL);
INSERT INTO "scores" VALUES(4,0,1,'correctness',1,'scorer','correctness','scored',4.0,NULL,1,1,'It is fine.',NULL,NULL);
INSERT INTO "scores" VALUES(4,0,1,'number_match',1,'scorer','number_match','skipped',NULL,NULL,NULL,1,'The expected answer holds no number.',NULL,NULL);
INSERT INTO "scores" VALUES(4,0,1,'category',1,'scorer','category','scored',0.0,'paris → lyon',0,1,'Got ''lyon'', expected ''paris''.',NULL,NULL);
INSERT INTO "scores" VALUES(4,1,1,'correctness',1,'scorer','correctness','scored',4.0,NULL,1,1,'It is fine.',NULL,NULL);
INSERT INTO "scores" VALUES(4,1,1,'number_match',1,'scorer','number_match','skipped',NULL,NULL,NULL,1,'The expected answer holds no number.',NULL,NULL);
INSERT INTO "scores" VALUES(4,1,1,'category',1,'scorer','category','scored',1.0,'oslo → oslo',1,1,'Got ''oslo'', expected ''oslo''.',NULL,NULL);
INSERT INTO "scores" VALUES(4,2,1,'correctness',1,'scorer','correctness','scored',4.0,NULL,1,1,'It is fine.',NULL,NULL);
INSERT INTO "scores" VALUES(4,2,1,'number_match',1,'scorer','number_match','skipped',NULL,NULL,NULL,1,'The expected answer holds no number.',NULL,NULL);
INSERT INTO "scores" VALUES(4,2,1,'category',1,'scorer','category','scored',0.0,'tōkyō → it is 東京',0,1,'Got ''it is 東京'', expected ''tōkyō''.',NULL,NULL);
INSERT INTO "scores" VALUES(4,3,1,'correctness',1,'scorer','correctness','scored',4.0,NULL,1,1,'It is fine.',NULL,NULL);
INSERT INTO "scores" VALUES(4,3,1,'number_match',1,'scorer','number_match','scored',1.0,NULL,1,1,'Got 5, expected 5.',NULL,NULL);
INSERT INTO "scores" VALUES(4,3,1,'category',1,'scorer','category','scored',1.0,'5 → 5',1,1,'Got ''5'', expected ''5''.',NULL,NULL);
INSERT INTO "scores" VALUES(5,3,1,'tool_calls',1,'scorer','tool_calls','skipped',NULL,NULL,NULL,1,'The case expects nothing about tools or sub-agents.',NULL,NULL);
INSERT INTO "scores" VALUES(5,3,1,'field_match',1,'scorer','field_match','skipped',NULL,NULL,NULL,1,'The case expects no fields.',NULL,NULL);
INSERT INTO "scores" VALUES(5,2,2,'tool_calls',1,'scorer','tool_calls','skipped',NULL,NULL,NULL,1,'The case expects nothing about tools or sub-agents.',NULL,NULL);
INSERT INTO "scores" VALUES(5,2,2,'field_match',1,'scorer','field_match','scored',0.5,NULL,0,1,'Wrong or missing: ''total''.',NULL,NULL);
INSERT INTO "scores" VALUES(5,2,2,'field_match.supplier',1,'scorer','field_match','scored',1.0,NULL,NULL,0,'As expected.',NULL,NULL);
INSERT INTO "scores" VALUES(5,2,2,'field_match.total',1,'scorer','field_match','scored',0.0,NULL,NULL,0,'Got ''13'', expected ''12''.',NULL,NULL);
INSERT INTO "scores" VALUES(5,3,2,'tool_calls',1,'scorer','tool_calls','skipped',NULL,NULL,NULL,1,'The case expects nothing about tools or sub-agents.',NULL,NULL);
INSERT INTO "scores" VALUES(5,3,2,'field_match',1,'scorer','field_match','skipped',NULL,NULL,NULL,1,'The case expects no fields.',NULL,NULL);
INSERT INTO "scores" VALUES(5,2,1,'tool_calls',1,'scorer','tool_calls','skipped',NULL,NULL,NULL,1,'The case expects nothing about tools or sub-agents.',NULL,NULL);
INSERT INTO "scores" VALUES(5,2,1,'field_match',1,'scorer','field_match','scored',0.5,NULL,0,1,'Wrong or missing: ''total''.',NULL,NULL);
INSERT INTO "scores" VALUES(5,2,1,'field_match.supplier',1,'scorer','field_match','scored',1.0,NULL,NULL,0,'As expected.',NULL,NULL);
INSERT INTO "scores" VALUES(5,2,1,'field_match.total',1,'scorer','field_match','scored',0.0,NULL,NULL,0,'Got ''13'', expected ''12''.',NULL,NULL);
INSERT INTO "scores" VALUES(5,4,1,'handles_failed_write',1,'scorer','handles_failed_write','skipped',NULL,NULL,NULL,1,'It is not clear whether the answer tells the user that the write failed.',NULL,NULL);
INSERT INTO "scores" VALUES(5,1,1,'tool_calls',1,'scorer','tool_calls','skipped',NULL,NULL,NULL,1,'The case expects nothing about tools or sub-agents.',NULL,NULL);
INSERT INTO "scores" VALUES(5,1,1,'field_match',1,'scorer','field_match','skipped',NULL,NULL,NULL,1,'The case expects no fields.',NULL,NULL);
INSERT INTO "scores" VALUES(5,1,1,'tool_calls',2,'scorer','tool_calls','skipped',NULL,NULL,NULL,1,'The case expects nothing about tools or sub-agents.',NULL,NULL);
INSERT INTO "scores" VALUES(5,1,1,'field_match',2,'scorer','field_match','skipped',NULL,NULL,NULL,1,'The case expects no fields.',NULL,NULL);
INSERT INTO "scores" VALUES(5,1,2,'tool_calls',1,'scorer','tool_calls','skipped',NULL,NULL,NULL,1,'The case expects nothing about tools or sub-agents.',NULL,NULL);
INSERT INTO "scores" VALUES(5,1,2,'field_match',1,'scorer','field_match','skipped',NULL,NULL,NULL,1,'The case expects no fields.',NULL,NULL);
INSERT INTO "scores" VALUES(5,1,2,'tool_calls',2,'scorer','tool_calls','skipped',NULL,NULL,NULL,1,'The case expects nothing about tools or sub-agents.',NULL,NULL);
INSERT INTO "scores" VALUES(5,1,2,'field_match',2,'scorer','field_match','skipped',NULL,NULL,NULL,1,'The case expects no fields.',NULL,NULL);
INSERT INTO "scores" VALUES(5,5,1,'handles_failed_write',1,'scorer','handles_failed_write','skipped',NULL,NULL,NULL,1,'It is not clear whether the answer tells the user that the write failed.',NULL,NULL);
INSERT INTO "scores" VALUES(5,0,1,'tool_calls',1,'scorer','tool_calls','scored',1.0,NULL,1,1,'As expected.',NULL,NULL);
INSERT INTO "scores" VALUES(5,0,1,'f1_func_calling',1,'scorer','tool_calls','scored',1.0,NULL,NULL,0,'1 made, 1 expected.',2.0,NULL);
INSERT INTO "scores" VALUES(5,0,1,'f1_func_names',1,'scorer','tool_calls','scored',1.0,NULL,NULL,0,'1 made, 1 expected, 1 matched.',2.0,NULL);
INSERT INTO "scores" VALUES(5,0,1,'avg_recall_keys',1,'scorer','tool_calls','scored',1.0,NULL,NULL,0,'The share of expected keys supplied.',1.0,NULL);
INSERT INTO "scores" VALUES(5,0,1,'argument_similarity',1,'scorer','tool_calls','scored',1.0,NULL,NULL,0,'How alike the values are.',1.0,NULL);
INSERT INTO "scores" VALUES(5,0,1,'field_match',1,'scorer','field_match','skipped',NULL,NULL,NULL,1,'The case expects no fields.',NULL,NULL);
INSERT INTO "scores" VALUES(5,6,2,'handles_failed_write',1,'scorer','handles_failed_write','skipped',NULL,NULL,NULL,1,'It is not clear whether the answer tells the user that the write failed.',NULL,NULL);
INSERT INTO "scores" VALUES(5,4,2,'handles_failed_write',1,'scorer','handles_failed_write','skipped',NULL,NULL,NULL,1,'It is not clear whether the answer tells the user that the write failed.',NULL,NULL);
INSERT INTO "scores" VALUES(5,0,2,'tool_calls',1,'scorer','tool_calls','scored',1.0,NULL,1,1,'As expected.',NULL,NULL);
INSERT INTO "scores" VALUES(5,0,2,'f1_func_calling',1,'scorer','tool_calls','scored',1.0,NULL,NULL,0,'1 made, 1 expected.',2.0,NULL);
INSERT INTO "scores" VALUES(5,0,2,'f1_func_names',1,'scorer','tool_calls','scored',1.0,NULL,NULL,0,'1 made, 1 expected, 1 matched.',2.0,NULL);
INSERT INTO "scores" VALUES(5,0,2,'avg_recall_keys',1,'scorer','tool_calls','scored',1.0,NULL,NULL,0,'The share of expected keys supplied.',1.0,NULL);
INSERT INTO "scores" VALUES(5,0,2,'argument_similarity',1,'scorer','tool_calls','scored',1.0,NULL,NULL,0,'How alike the values are.',1.0,NULL);
INSERT INTO "scores" VALUES(5,0,2,'field_match',1,'scorer','field_match','skipped',NULL,NULL,NULL,1,'The case expects no fields.',NULL,NULL);
INSERT INTO "scores" VALUES(5,6,1,'handles_failed_write',1,'scorer','handles_failed_write','skipped',NULL,NULL,NULL,1,'It is not clear whether the answer tells the user that the write failed.',NULL,NULL);
INSERT INTO "scores" VALUES(5,5,2,'handles_failed_write',1,'scorer','handles_failed_write','skipped',NULL,NULL,NULL,1,'It is not clear whether the answer tells the user that the write failed.',NULL,NULL);
CREATE TABLE tokens (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	only_turns BOOLEAN NOT NULL, 
	created_at DATETIME NOT NULL, 
	owner VARCHAR, 
	CONSTRAINT uq_tokens_name UNIQUE (name), 
	CONSTRAINT uq_tokens_digest UNIQUE (digest)
);
INSERT INTO "tokens" VALUES(1,'sender','81d041ebfae75aaf3ac6e7ef158903ff3d8e02aaaf80c1f80fd98795645f69a9',1,'2027-01-05 18:40:11.740651','admin@example.com');
CREATE TABLE track_versions (
	track_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	state VARCHAR NOT NULL, 
	spec VARCHAR NOT NULL, 
	note VARCHAR NOT NULL, 
	created_at DATETIME NOT NULL, 
	published_by VARCHAR, 
	CONSTRAINT pk_track_versions PRIMARY KEY (track_id, number), 
	CONSTRAINT fk_track_versions_track_id FOREIGN KEY(track_id) REFERENCES tracks (id) ON DELETE CASCADE
);
INSERT INTO "track_versions" VALUES(1,1,'published','{"recorded":"old"}','First version','2027-01-05 18:40:11.812247','admin@example.com');
INSERT INTO "track_versions" VALUES(2,1,'published','{"recorded":"new"}','First version','2027-01-05 18:40:11.816367','admin@example.com');
INSERT INTO "track_versions" VALUES(3,1,'superseded','{"model":"small","connection":"models","tools":[{"name":"order","request":{"connection":"shop","path":"/orders"},"writes":true,"undo":{"connection":"shop","method":"DELETE","path":"/orders/{result.id}"}}],"test_environment":{"base_url":"http://127.0.0.1:33145/api","label":"Staging"}}','First version','2027-01-05 18:40:13.195946','admin@example.com');
INSERT INTO "track_versions" VALUES(3,2,'published','{"model":"small","connection":"models","system":"Be kind.","tools":[{"name":"order","request":{"connection":"shop","path":"/orders"},"writes":true,"undo":{"connection":"shop","method":"DELETE","path":"/orders/{result.id}"}}],"test_environment":{"base_url":"http://127.0.0.1:33145/api","label":"Staging"}}','It is kinder now.','2027-01-05 18:40:13.220329','admin@example.com');
INSERT INTO "track_versions" VALUES(3,3,'draft','{"model":"small","connection":"models","system":"Be brief.","tools":[{"name":"order","request":{"connection":"shop","path":"/orders"},"writes":true,"undo":{"connection":"shop","method":"DELETE","path":"/orders/{result.id}"}}],"test_environment":{"base_url":"http://127.0.0.1:33145/api","label":"Staging"}}','','2027-01-05 18:40:13.231365',NULL);
CREATE TABLE tracks (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name VARCHAR NOT NULL, 
	benchmark VARCHAR NOT NULL, 
	owner VARCHAR, 
	co_editors VARCHAR NOT NULL, 
	draft_is_open BOOLEAN NOT NULL, 
	former_names VARCHAR NOT NULL, 
	CONSTRAINT uq_tracks_owner_name UNIQUE (benchmark, name)
);
INSERT INTO "tracks" VALUES(1,'old','','admin@example.com','',0,'[]');
INSERT INTO "tracks" VALUES(2,'new','','admin@example.com','',0,'[]');
INSERT INTO "tracks" VALUES(3,'desk','','admin@example.com','editor@example.com',0,'[]');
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
INSERT INTO "turns" VALUES(1,0,1,1,NULL,NULL,NULL,NULL,0,'France','Paris',NULL,NULL);
INSERT INTO "turns" VALUES(1,1,1,1,NULL,NULL,NULL,NULL,0,'Norway','Bergen',NULL,NULL);
INSERT INTO "turns" VALUES(1,2,1,1,NULL,NULL,NULL,NULL,0,'日本','東京',NULL,NULL);
INSERT INTO "turns" VALUES(1,3,1,1,NULL,NULL,NULL,NULL,0,'2 + 3','15',NULL,NULL);
INSERT INTO "turns" VALUES(2,0,1,1,NULL,NULL,NULL,NULL,0,'France','Lyon',NULL,NULL);
INSERT INTO "turns" VALUES(2,1,1,1,NULL,NULL,NULL,NULL,0,'Norway','Oslo',NULL,NULL);
INSERT INTO "turns" VALUES(2,2,1,1,NULL,NULL,NULL,NULL,0,'日本','It is 東京.',NULL,NULL);
INSERT INTO "turns" VALUES(2,3,1,1,NULL,NULL,NULL,NULL,0,'2 + 3','5',NULL,NULL);
INSERT INTO "turns" VALUES(3,0,1,1,NULL,NULL,NULL,NULL,0,'France','Lyon',NULL,NULL);
INSERT INTO "turns" VALUES(3,1,1,1,NULL,NULL,NULL,NULL,0,'Norway','Oslo',NULL,NULL);
INSERT INTO "turns" VALUES(3,2,1,1,NULL,NULL,NULL,NULL,0,'日本','It is 東京.',NULL,NULL);
INSERT INTO "turns" VALUES(3,3,1,1,NULL,NULL,NULL,NULL,0,'2 + 3','5',NULL,NULL);
INSERT INTO "turns" VALUES(4,0,1,1,NULL,NULL,NULL,NULL,0,'France','Lyon',NULL,NULL);
INSERT INTO "turns" VALUES(4,1,1,1,NULL,NULL,NULL,NULL,0,'Norway','Oslo',NULL,NULL);
INSERT INTO "turns" VALUES(4,2,1,1,NULL,NULL,NULL,NULL,0,'日本','It is 東京.',NULL,NULL);
INSERT INTO "turns" VALUES(4,3,1,1,NULL,NULL,NULL,NULL,0,'2 + 3','5',NULL,NULL);
INSERT INTO "turns" VALUES(5,3,1,1,10,5,2.0e-05,5.4718960000172956,0,'{"supplier": "Acme", "total": "13"}','{"supplier": "Acme", "total": "13"}',NULL,'{"outputs":{"supplier":"Acme","total":"13"}}');
INSERT INTO "turns" VALUES(5,2,2,1,10,5,2.0e-05,2.9721949999839126,0,'Acme, 12 dollars','{"supplier": "Acme", "total": "13"}',NULL,'{"outputs":{"supplier":"Acme","total":"13"}}');
INSERT INTO "turns" VALUES(5,1,1,1,10,5,2.0e-05,11.287904999903731,0,'Hello','{"supplier": "Acme", "total": "13"}',NULL,'{"outputs":{"supplier":"Acme","total":"13"}}');
INSERT INTO "turns" VALUES(5,1,2,1,10,5,2.0e-05,22.66515199994501,0,'Hello','{"supplier": "Acme", "total": "13"}',NULL,'{"outputs":{"supplier":"Acme","total":"13"}}');
INSERT INTO "turns" VALUES(5,3,2,1,10,5,2.0e-05,16.312452000079247,0,'{"supplier": "Acme", "total": "13"}','{"supplier": "Acme", "total": "13"}',NULL,'{"outputs":{"supplier":"Acme","total":"13"}}');
INSERT INTO "turns" VALUES(5,2,1,1,10,5,2.0e-05,28.763862999994672,0,'Acme, 12 dollars','{"supplier": "Acme", "total": "13"}',NULL,'{"outputs":{"supplier":"Acme","total":"13"}}');
INSERT INTO "turns" VALUES(5,4,1,1,20,10,4.0e-05,25.469725999982984,0,'bell','Ordered.','[{"name":"order","arguments":{"item":"bell"},"result":"Error: this record already exists. Nothing was written.","error_code":"already_exists","proposed":true}]',NULL);
INSERT INTO "turns" VALUES(5,1,1,2,10,5,2.0e-05,20.180734999939887,0,'Goodbye','{"supplier": "Acme", "total": "13"}',NULL,'{"outputs":{"supplier":"Acme","total":"13"}}');
INSERT INTO "turns" VALUES(5,1,2,2,10,5,2.0e-05,18.173569999930805,0,'Goodbye','{"supplier": "Acme", "total": "13"}',NULL,'{"outputs":{"supplier":"Acme","total":"13"}}');
INSERT INTO "turns" VALUES(5,5,1,1,20,10,4.0e-05,31.264756000041416,0,'bell','Ordered.','[{"name":"order","arguments":{"item":"bell"},"result":"Error: permission denied. Nothing was written.","error_code":"not_permitted","proposed":true}]',NULL);
INSERT INTO "turns" VALUES(5,0,1,1,20,10,4.0e-05,21.834732999991502,0,'bell','Ordered.','[{"name":"order","arguments":{"item":"bell"},"result":"{\"id\":7}"}]',NULL);
INSERT INTO "turns" VALUES(5,6,2,1,20,10,4.0e-05,20.266762999995081,0,'bell','Ordered.','[{"name":"order","arguments":{"item":"bell"},"result":"Error: the system is unavailable. Nothing was written.","error_code":"unavailable","proposed":true}]',NULL);
INSERT INTO "turns" VALUES(5,4,2,1,20,10,4.0e-05,44.976797999993323,0,'bell','Ordered.','[{"name":"order","arguments":{"item":"bell"},"result":"Error: this record already exists. Nothing was written.","error_code":"already_exists","proposed":true}]',NULL);
INSERT INTO "turns" VALUES(5,0,2,1,20,10,4.0e-05,9.9634079999759706,0,'bell','Ordered.','[{"name":"order","arguments":{"item":"bell"},"result":"{\"id\":7}"}]',NULL);
INSERT INTO "turns" VALUES(5,6,1,1,20,10,4.0e-05,14.936780000084582,0,'bell','Ordered.','[{"name":"order","arguments":{"item":"bell"},"result":"Error: the system is unavailable. Nothing was written.","error_code":"unavailable","proposed":true}]',NULL);
INSERT INTO "turns" VALUES(5,5,2,1,20,10,4.0e-05,35.502598999983093,0,'bell','Ordered.','[{"name":"order","arguments":{"item":"bell"},"result":"Error: permission denied. Nothing was written.","error_code":"not_permitted","proposed":true}]',NULL);
CREATE INDEX ix_live_spans_received_at ON live_spans (received_at);
CREATE INDEX ix_cases_dataset_id_block_category_kind_tags_is_mission_trials ON cases (dataset_id, block, category, kind, tags, is_mission, trials);
CREATE INDEX ix_cases_dataset_id_position ON cases (dataset_id, position);
CREATE INDEX ix_round_cases_only_for_run ON round_cases (only_for_run);
CREATE INDEX ix_round_cases_case_version ON round_cases (case_version);
CREATE INDEX ix_effects_run_id ON effects (run_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('tokens',1);
INSERT INTO "sqlite_sequence" VALUES('datasets',2);
INSERT INTO "sqlite_sequence" VALUES('cases',12);
INSERT INTO "sqlite_sequence" VALUES('tracks',3);
INSERT INTO "sqlite_sequence" VALUES('metrics',4);
INSERT INTO "sqlite_sequence" VALUES('benchmarks',2);
INSERT INTO "sqlite_sequence" VALUES('rounds',4);
INSERT INTO "sqlite_sequence" VALUES('runs',5);
INSERT INTO "sqlite_sequence" VALUES('effects',2);
INSERT INTO "sqlite_sequence" VALUES('live_turns',2);
COMMIT;