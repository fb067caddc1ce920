"""Holds recorded AWS calls against a role's policy, which the emulator does not enforce."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import product, starmap
from typing import Any
from urllib.parse import unquote, urlsplit

from stack import template
from stack.emulator import ACCOUNT, REGION
from stack.tap import Call
from stack.template import Json

RESOURCES = template.load()["Resources"]
#: IAM has no action for a transaction. Each of its parts needs its own.
TRANSACTION_ACTIONS = {
    "Put": "PutItem",
    "Update": "UpdateItem",
    "Delete": "DeleteItem",
    "Get": "GetItem",
    "ConditionCheck": "ConditionCheckItem",
}
S3_ACTIONS = {"GET": "GetObject", "HEAD": "GetObject", "PUT": "PutObject", "DELETE": "DeleteObject"}


@dataclass(frozen=True, order=True)
class Need:
    action: str
    resource: str
    #: The partition key of the item, where the call names one.
    key: str = ""


@dataclass(frozen=True, order=True)
class Grant:
    action: str
    resource: str
    #: A pattern from a `dynamodb:LeadingKeys` condition.
    key: str = "*"

    def covers(self, need: Need) -> bool:
        return (
            self.action == need.action and fnmatchcase(need.resource, self.resource) and fnmatchcase(need.key, self.key)
        )


def arn(service: str, name: str) -> str:
    return f"arn:aws:{service}:{REGION}:{ACCOUNT}:{name}"


def needs(call: Call) -> Iterator[Need]:
    if call.service == "dynamodb":
        yield from _dynamodb_needs(call.operation, call.json())
    elif call.service == "kinesis":
        yield Need(f"kinesis:{call.operation}", arn("kinesis", f"stream/{call.json()['StreamName']}"))
    elif call.service == "sqs":
        queue = call.json()["QueueUrl"].rpartition("/")[2]
        yield Need(f"sqs:{call.operation.removesuffix('Batch')}", arn("sqs", queue))
    else:
        assert call.service == "s3", call.service
        bucket, _, key = unquote(urlsplit(call.request.target).path[1:]).partition("/")
        if key:
            yield Need(f"s3:{S3_ACTIONS[call.operation]}", f"arn:aws:s3:::{bucket}/{key}")
            # It may not exist yet, and S3 says so only to a caller that may list the bucket.
            if call.operation == "GET" and key.endswith("/manifest"):
                yield Need("s3:ListBucket", f"arn:aws:s3:::{bucket}")
        else:
            assert call.operation == "GET", "a call that this check cannot judge"
            yield Need("s3:ListBucket", f"arn:aws:s3:::{bucket}")


def _dynamodb_needs(operation: str, request: Json) -> Iterator[Need]:
    if operation.startswith("Transact"):
        for item in request["TransactItems"]:
            for kind, part in item.items():
                yield from _dynamodb_needs(TRANSACTION_ACTIONS[kind], part)
    elif operation == "BatchGetItem":
        for table, wanted in request["RequestItems"].items():
            yield from (_item_need(operation, {"TableName": table, "Key": key}) for key in wanted["Keys"])
    else:
        yield _item_need(operation, request)


def _item_need(action: str, request: Json) -> Need:
    index = f"/index/{request['IndexName']}" if "IndexName" in request else ""
    item = request.get("Key") or request.get("Item")
    key = item["pk"]["S"] if item else ""
    return Need(f"dynamodb:{action}", arn("dynamodb", f"table/{request['TableName']}{index}"), key)


def _grants(statement: Json) -> Iterator[Grant]:
    """One for each combination that a statement allows."""

    def listed(value: Any) -> list[Any]:
        return value if isinstance(value, list) else [value]

    assert statement["Effect"] == "Allow"
    keys = ["*"]
    if condition := statement.get("Condition"):
        assert list(condition) == ["ForAllValues:StringLike"], "a condition that this check cannot judge"
        keys = condition["ForAllValues:StringLike"]["dynamodb:LeadingKeys"]
    return starmap(Grant, product(listed(statement["Action"]), listed(statement["Resource"]), keys))


def resolve(value: Any, physical_id: Callable[[str], str]) -> Any:
    """Turns a part of a policy in the template into what CloudFormation would make of it, with edge caching on."""

    def attribute(logical_id: str, name: str) -> str:
        resource = physical_id(logical_id).rpartition("/")[2]
        own = {
            "AWS::DynamoDB::Table": arn("dynamodb", f"table/{resource}"),
            "AWS::Kinesis::Stream": arn("kinesis", f"stream/{resource}"),
            "AWS::SQS::Queue": arn("sqs", resource),
            "AWS::S3::Bucket": f"arn:aws:s3:::{resource}",
        }[RESOURCES[logical_id]["Type"]]
        return own + {"Arn": "", "StreamArn": "/stream"}[name]

    match value:
        case {"Ref": managed_policy}:
            return resolve(RESOURCES[managed_policy]["Properties"]["PolicyDocument"], physical_id)
        case {"Fn::GetAtt": path}:
            return attribute(*path)
        case {"Fn::Sub": text}:
            return re.sub(r"\$\{(\w+)\.(\w+)\}", lambda found: attribute(found[1], found[2]), text)
        case {"Fn::If": ["EdgeCaches", when_on, _]}:
            return resolve(when_on, physical_id)
        case dict():
            return {key: resolve(each, physical_id) for key, each in value.items()}
        case list():
            return [resolve(each, physical_id) for each in value]
    return value


def role(function: template.Function, physical_id: Callable[[str], str]) -> set[Grant]:
    """What the template allows a function, beyond the right to write logs that SAM gives each one."""
    documents = resolve(RESOURCES[function.logical_id]["Properties"]["Policies"], physical_id)
    statements = [statement for document in documents for statement in document["Statement"]]
    # One statement must cover all of a transaction's keys, so a second one for the same action would not add up.
    limited = [
        pair
        for each in statements
        if "Condition" in each
        for pair in {(grant.action, grant.resource) for grant in _grants(each)}
    ]
    assert len(limited) == len(set(limited)), f"{function.name} has two key conditions for one action"
    return {grant for statement in statements for grant in _grants(statement)}
