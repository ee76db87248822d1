BEGIN TRANSACTION;
CREATE TABLE notes (
    id TEXT PRIMARY KEY,
    key TEXT UNIQUE,
    version INTEGER NOT NULL,
    document TEXT NOT NULL,
    status TEXT AS (json_extract(document, '$.status')),
    due_at REAL AS (julianday(json_extract(document, '$.caretaker.due_at'))),
    updated_at REAL AS (julianday(json_extract(document, '$.updated_at')))
);
INSERT INTO "notes" VALUES('watch:acme:shop',NULL,2,'{"version": 1, "switched_on": "2026-12-25T09:14:39+00:00", "checked": "2026-12-25T09:14:39.402251+00:00"}');
INSERT INTO "notes" VALUES('usage',NULL,1,'{"version": 1, "paused_until": null, "pause_reason": "", "day": "2026-12-25", "runs": 1, "runs_by_author": {}}');
CREATE TABLE records (
    id TEXT PRIMARY KEY,
    key TEXT UNIQUE,
    version INTEGER NOT NULL,
    document TEXT NOT NULL,
    status TEXT AS (json_extract(document, '$.status')),
    due_at REAL AS (julianday(json_extract(document, '$.caretaker.due_at'))),
    updated_at REAL AS (julianday(json_extract(document, '$.updated_at')))
);
INSERT INTO "records" VALUES('github_acme_shop_1','acme/shop#1',6,'{"status": "TRIAGED", "triage_attempts": 1, "error": null, "workable_spec": {"issue_id": "acme/shop#1", "summary": {"problem": "It fails.", "root_cause": "A wrong sum.", "context": "None."}, "implementation_plan": {"files_to_modify": ["shop/cart.py"], "steps": ["Mend the sum."]}, "testing_strategy": {"test_file": "N/A", "expected_behavior": "It works.", "verification_steps": ["Run it."], "framework": "N/A"}}, "lock": {"holder": null, "expires_at": null}, "created_at": "2026-12-25T09:14:40.465327+00:00", "updated_at": "2026-12-25T09:14:41.635105+00:00", "github_metadata": {"owner": "acme", "repo": "shop", "issue_number": 1, "title": "cart_total ignores the quantity", "pr_number": null}, "caretaker": {"version": 1, "key": "acme/shop#1", "due_at": "2026-12-25T09:15:11.633251+00:00", "issue": {"ref": {"owner": "acme", "repo": "shop", "number": 1}, "title": "cart_total ignores the quantity", "body": "Calling `cart_total` with three of an item priced 2 returns 2. I expected 6. This is wrong since version 1.4.", "author": "", "replies": [{"id": "6f12873a78762430d932", "role": "reporter", "body": "It is 1.4.", "updated_at": null}], "created_at": null, "updated_at": null, "closed_at": null, "is_open": true, "labels": []}, "earlier_texts": [], "questions_asked": 0, "claim": null, "not_before": null, "pauses": 0, "result": {"triage_metadata": {"quality": "OK", "reasoning": "Scripted.", "comment": "", "effort_estimate": "SMALL", "effort_reasoning": "Scripted.", "confident": true, "sensitive": false}, "workable_spec": {"issue_id": "acme/shop#1", "summary": {"problem": "It fails.", "root_cause": "A wrong sum.", "context": "None."}, "implementation_plan": {"files_to_modify": ["shop/cart.py"], "steps": ["Mend the sum."]}, "testing_strategy": {"test_file": "N/A", "expected_behavior": "It works.", "verification_steps": ["Run it."], "framework": "N/A"}}, "exploration": {"primary_source_files": ["shop/cart.py"], "related_files": [], "test_file": "N/A", "exploration_notes": "Scripted.", "evidence": [{"path": "shop/cart.py", "line": 4, "quote": "def cart_total(items, coupon=None):"}]}, "run": {"engine": "gemini", "model": "gemini-flash-latest", "commit": "10e6daf705bc613500d4a5bce86eabb1e2bc1504", "model_calls": 4, "tokens": {"input": 4857, "cached": 0, "output": 240, "total": 5097}, "seconds": 1.122}}, "trace": "acme/shop/1/20261225T091440Z-03c13275996ba49f31cd.json", "human_label": "needs-human", "actions": [{"kind": "LABEL", "message": {"action": "LABEL", "payload": {"owner": "acme", "repo": "shop", "issueNumber": 1, "labels": ["effort/small"]}, "event_id": "caretaker-03c13275996ba49f31cd-label"}, "rivals": ["effort/small", "effort/medium", "effort/large"], "state": "pending", "reason": ""}, {"kind": "READY", "message": {"github_metadata": {"owner": "acme", "repo": "shop", "issue_number": 1}, "workable_spec": {"issue_id": "acme/shop#1", "summary": {"problem": "It fails.", "root_cause": "A wrong sum.", "context": "None."}, "implementation_plan": {"files_to_modify": ["shop/cart.py"], "steps": ["Mend the sum."]}, "testing_strategy": {"test_file": "N/A", "expected_behavior": "It works.", "verification_steps": ["Run it."], "framework": "N/A"}}, "event_id": "caretaker-03c13275996ba49f31cd-ready", "commit": "10e6daf705bc613500d4a5bce86eabb1e2bc1504", "engine": "gemini", "evidence": [{"path": "shop/cart.py", "line": 4, "quote": "def cart_total(items, coupon=None):"}]}, "rivals": [], "state": "pending", "reason": ""}], "delivery": {"holder": null, "expires_at": null}, "delivery_failures": 1, "delivery_error": "GitHub answered POST /repos/acme/shop/issues/1/labels with 502.", "retry_at": "2026-12-25T09:15:11.633251+00:00", "rate_limited": false, "labelled": ["effort/small"], "label_writes": [{"name": "effort/small", "added": true, "after": 0}]}}');
CREATE INDEX records_due ON records (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX records_status ON records (status, updated_at);
CREATE INDEX records_recent ON records (updated_at);
CREATE INDEX notes_due ON notes (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX notes_status ON notes (status, updated_at);
CREATE INDEX notes_recent ON notes (updated_at);
COMMIT;
PRAGMA user_version = 1;
