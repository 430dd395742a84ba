"""Job templates: what is stored, what is refused, and what is never shown."""

import json

import pytest
from schedules import MASK, Scheduled, node

HOOK = {"url": "http://127.0.0.1:9/hooks/hidden-path", "authorization": "Bearer hidden-bearer"}


@pytest.fixture
def jobs(served):
    return Scheduled(served).start()


def refusal(jobs, status, **members):
    """The errors of a POST, by their fields."""
    body = {"name": "job", "nodes": [node()]} | members
    errors = jobs.served.request("POST", "job-templates", body, status).json["errors"]
    assert jobs.served.get("job-templates") == {"job_templates": []}
    by_field = {error.get("field"): error for error in errors}
    assert len(by_field) == len(errors), errors
    return by_field


def stored(jobs):
    return json.loads(jobs.sql("SELECT definition_json FROM job_templates")[0][0])


def test_a_template_from_creation_to_deletion(jobs, served):
    nodes = [node("first"), node("second", after=["first"], job_config={"big": 10**30})]
    made = jobs.create(nodes=nodes, description="<b>née</b>", schedule={"cron": "@daily"})
    assert made == {
        "name": "job",
        "description": "<b>née</b>",
        "nodes": nodes,
        "schedule": {"cron": "@daily", "timezone": "UTC", "on_missed": "run_once", "paused": False},
        "on_failure": None,
        "revision": 1,
        "updated_at": made["updated_at"],
        "next_run_at": "2030-01-02T00:00:00.000Z",
    }
    other = jobs.create("a-job")
    served.request("POST", "job-templates", {"name": "job", "nodes": nodes}, 409)
    served.kill()
    jobs.start()
    assert served.get("job-templates") == {"job_templates": [other, made]}

    changed = jobs.change(schedule=None, description=None)
    assert (changed["revision"], changed["next_run_at"], changed["schedule"]) == (2, None, None)
    assert jobs.change(revision=1, expect=409)["errors"][0]["field"] == "revision"
    assert served.put("job-templates/job", {"nodes": [node()]})["revision"] == 3
    served.request("DELETE", "job-templates/job", expect=204)
    for method in ("GET", "PUT", "DELETE"):
        body = {"nodes": nodes} if method == "PUT" else None
        assert served.request(method, "job-templates/job", body, 404).codes == ["PZ0903"]


def test_all_mistakes_come_together_each_at_its_field(jobs):
    errors = refusal(
        jobs,
        422,
        nodes=[
            node("extract", after=["report"]),
            node("load", after=["extract"], task="helo"),
            node("report", after=["load"]),
            node("load", after=["extrcat"], flow="nothing"),
            node("enter", task="login", arguments={"tries": "many"}),
        ],
        schedule={"cron": "0 24 * * *", "timezone": "Berlin"},
        on_failure={"url": "ftp://hidden-path", "authorization": "hidden\nline"},
    )
    assert sorted(errors) == [
        "nodes.1.after",
        "nodes.1.task",
        "nodes.3.after",
        "nodes.3.flow",
        "nodes.3.name",
        "nodes.4.arguments.tries",
        "nodes.4.arguments.user",
        "on_failure.authorization",
        "on_failure.url",
        "schedule.cron",
        "schedule.timezone",
    ]
    assert "extract after report after load after extract" in errors["nodes.1.after"]["message"]
    assert errors["nodes.3.after"]["hint"] == 'did you mean "extract"?'
    assert errors["schedule.timezone"]["hint"] == 'did you mean "Europe/Berlin"?'
    assert (errors["nodes.1.task"]["code"], errors["schedule.cron"]["code"]) == ("PZ0912", "PZ0911")
    assert "hidden" not in json.dumps(errors)


def test_malformed_members(jobs):
    for members, fields in [
        ({"name": "9 lives", "revision": 1, "node": []}, ["name", "node", "revision"]),
        ({"name": "a" * 65, "description": 5}, ["description", "name"]),
        ({"name": None, "nodes": None}, ["name", "nodes"]),
        ({"nodes": []}, ["nodes"]),
        ({"nodes": {"a": node()}}, ["nodes"]),
        ({"nodes": [node(f"n{n}") for n in range(101)]}, ["nodes"]),
        ({"nodes": [None, {}, "a"]}, ["nodes.0", "nodes.1", "nodes.1.name", "nodes.2"]),
        ({"nodes": [node(flow="*", task="hello")]}, ["nodes.0"]),
        ({"nodes": [node(task=5, after="a")]}, ["nodes.0.after", "nodes.0.task"]),
        ({"nodes": [node(arguments=[], slots={"a": 1})]}, ["nodes.0.arguments", "nodes.0.slots"]),
        ({"schedule": "@daily", "on_failure": []}, ["on_failure", "schedule"]),
        ({"schedule": {"paused": "true"}}, ["schedule.cron", "schedule.paused"]),
        ({"schedule": {"cron": 5, "on_missed": "all"}}, ["schedule.cron", "schedule.on_missed"]),
        ({"on_failure": {"uri": "x"}}, ["on_failure.uri", "on_failure.url"]),
    ]:
        assert sorted(refusal(jobs, 400, **members)) == fields, members


def test_a_node_after_itself(jobs):
    errors = refusal(jobs, 422, nodes=[node(after=["only"])])
    assert errors["nodes.0.after"]["message"] == "the nodes form a cycle: only after only"


def test_secrets_are_masked_and_the_mask_keeps_them(jobs, served):
    secret = node(
        task="login",
        arguments={"user": "ada", "pin": "hidden-pin"},
        job_config={"apiKey": 1234, "hosts": [{"name": "a", "password": "hidden-word"}]},
    )
    made = jobs.create(nodes=[secret], on_failure=HOOK)
    assert made["on_failure"] == {"url": MASK, "authorization": MASK}
    assert made["nodes"][0]["arguments"] == {"user": "ada", "pin": MASK}
    assert made["nodes"][0]["job_config"] == {
        "apiKey": MASK,
        "hosts": [{"name": "a", "password": MASK}],
    }
    changed = jobs.change(nodes=[node("new"), *made["nodes"]])
    assert (stored(jobs)["nodes"][1], stored(jobs)["on_failure"]) == (secret, HOOK)
    assert "hidden" not in json.dumps([changed, served.get("job-templates")]) + served.log

    served.project.write("tasks/login.yaml", "steps: [{name: a, type: transform, config: '1'}]")
    assert jobs.change()["nodes"][1]["arguments"]["pin"] == MASK


@pytest.mark.parametrize("declaration", ["{type: number}", "{type: string, enum: [a, b]}"])
def test_a_task_that_has_changed_quotes_no_stored_secret(jobs, served, declaration):
    jobs.create(nodes=[node(task="login", arguments={"user": "ada", "pin": "hidden-pin"})])
    steps = "steps: [{name: a, type: transform, config: '1'}]"
    served.project.write("tasks/login.yaml", f"arguments: {{pin: {declaration}}}\n{steps}")
    (error,) = jobs.change(expect=422)["errors"]
    assert (error["field"], error["hint"]) == ("nodes.0.arguments.pin", "give a new value")
    assert "hidden" not in json.dumps(error)


def test_a_mask_needs_a_secret_that_was_given_for_the_same_use(jobs):
    masked = node(task="login", arguments={"user": "ada", "pin": MASK})
    errors = refusal(jobs, 422, nodes=[masked], on_failure={"url": MASK})
    assert sorted(errors) == ["nodes.0.arguments.pin", "on_failure.url"]
    assert MASK in errors["on_failure.url"]["message"]

    jobs.create(nodes=[masked | {"arguments": {"user": "ada", "pin": "1"}}], on_failure=HOOK)
    before = stored(jobs)
    for members, field in [
        ({"nodes": [masked | {"name": "renamed"}]}, "nodes.0.arguments.pin"),
        ({"nodes": [masked | {"task": "broken"}]}, "nodes.0.arguments.pin"),
        ({"on_failure": {"url": "http://127.0.0.1:9/b", "authorization": MASK}}, None),
        ({"on_failure": {"url": "${HOOK}", "authorization": MASK}}, None),
    ]:
        (error,) = jobs.change(expect=422, **members)["errors"]
        assert error["field"] == (field or "on_failure.authorization")
    jobs.change(on_failure={"url": HOOK["url"], "authorization": MASK})
    assert stored(jobs) == before


def test_a_secret_in_a_list_stays_with_its_item(jobs):
    def logins(*pairs):
        return [node(job_config={"logins": [{"user": u, "password": p} for u, p in pairs]})]

    jobs.create(nodes=logins(("a", "1"), ("b", "2")))
    assert len(jobs.change(nodes=logins(("b", MASK), ("a", MASK)), expect=422)["errors"]) == 2
    jobs.change(nodes=logins(("a", MASK), ("b", MASK), ("c", "3")))
    assert stored(jobs)["nodes"] == logins(("a", "1"), ("b", "2"), ("c", "3"))


def test_a_variable_in_a_webhook_is_shown_if_it_stands_alone(jobs):
    errors = refusal(jobs, 422, on_failure={"url": "${URL}", "authorization": "Bearer ${KEY}"})
    assert list(errors) == ["on_failure.authorization"]
    hook = {"url": "${URL}", "authorization": "${KEY}"}
    assert jobs.create(on_failure=hook)["on_failure"] == hook


def test_the_options_of_a_form(jobs, served):
    options = served.get("schedules/options")
    assert options["schedule"]["required"] == ["cron"]
    assert options["schedule"]["properties"]["on_missed"]["enum"] == ["run_once", "skip"]
    assert all(member["writeOnly"] for member in options["on_failure"]["properties"].values())
    assert {"UTC", "Europe/Berlin", "Australia/Lord_Howe"} < set(options["timezones"])
    assert not {"BST", "IST", "PST"} & set(options["timezones"])
