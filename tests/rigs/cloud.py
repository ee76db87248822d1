"""A fresh Google Cloud project on the emulators, and a stand-in for Cloud Run's API."""

import json
import os
import uuid
from unittest.mock import patch

from tests.rigs.http import Response, Server
from tests.rigs.processes import start_job

JOB = "projects/p/locations/l/jobs/triage"
TOPICS = {"TOPIC_ID": "issues", "EGRESS_TOPIC_ID": "egress", "READY_FOR_CODE_TOPIC_ID": "ready"}


class Project:
    def __init__(self, emulators, topics=True):
        from google.cloud import firestore, pubsub_v1

        self.id = f"test-{uuid.uuid4().hex[:12]}"
        self.environment = {**emulators, **TOPICS, "PROJECT_ID": self.id}
        with patch.dict(os.environ, emulators):
            self.firestore = firestore.Client(project=self.id)
            self.publisher, self.subscriber = pubsub_v1.PublisherClient(), pubsub_v1.SubscriberClient()
        for topic in TOPICS.values() if topics else ():
            self.create_topic(topic)

    def create_topic(self, topic):
        self.publisher.create_topic(name=f"projects/{self.id}/topics/{topic}")
        self.subscribe(topic, topic)

    def subscribe(self, topic, name, push_to=None):
        subscription = {
            "name": f"projects/{self.id}/subscriptions/{name}",
            "topic": f"projects/{self.id}/topics/{topic}",
        }
        self.subscriber.create_subscription(
            subscription | ({"push_config": {"push_endpoint": push_to}} if push_to else {})
        )

    def pull(self, topic):
        """The messages published since the last pull."""
        path = f"projects/{self.id}/subscriptions/{topic}"
        received = self.subscriber.pull({"subscription": path, "max_messages": 1000, "return_immediately": True})
        if ids := [each.ack_id for each in received.received_messages]:
            self.subscriber.acknowledge(subscription=path, ack_ids=ids)
        return [json.loads(each.message.data) for each in received.received_messages]

    def document(self, id):
        return self.firestore.collection("issues").document(id)


class CloudRun(Server):
    """Really starts main.py for each execution, with the real service's limit on a variable."""

    def __init__(self, job_environment):
        super().__init__()
        self.job_environment = job_environment
        self.executions = []

    def handle(self, request):
        if request.path != f"/v2/{JOB}:run":
            return Response(404, {"error": {"message": "No such job."}})
        overrides = {each["name"]: each["value"] for each in request.json["overrides"]["containerOverrides"][0]["env"]}
        if any(len(value.encode()) > 32_768 for value in overrides.values()):
            return Response(400, {"error": {"message": "A variable is too long."}})
        name = f"triage-{uuid.uuid4().hex[:5]}"
        injected = {"CLOUD_RUN_JOB": "triage", "CLOUD_RUN_EXECUTION": name}
        self.executions.append(start_job(self.job_environment | overrides | injected))
        return Response(200, {"name": f"operations/{name}"})

    def __exit__(self, *error):
        super().__exit__(*error)
        for execution in self.executions:
            execution.kill()
            execution.communicate()
