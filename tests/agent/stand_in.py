# SPDX-License-Identifier: GPL-2.0-only
"""A profile store on loopback. It decodes with what protoc makes, and enforces real limits."""

import gzip
import http.server
import re
import threading
import time
import uuid
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

from support import ROOT, need_program, run

PPROF = Path("/usr/share/gocode/src/github.com/google/pprof/proto")
OTLP = "opentelemetry.proto.collector.profiles.v1development"
MAX_SIZE, MAX_SAMPLES, MAX_FRAMES, MAX_LABELS = 4 << 20, 16000, 1000, 30


def message_classes(directory):
    """Returns a function from the full name of a message to its class."""
    otlp = Path(run(ROOT / "tools/fetch", "otlp").stdout.strip())
    run(need_program("protoc"), f"-I{Path(__file__).parent}", f"-I{PPROF}", f"-I{otlp}",
        "--include_imports", f"-o{directory}/all", "stores.proto", "profile.proto",
        f"{OTLP.replace('.', '/')}/profiles_service.proto")
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString((directory / "all").read_bytes()).file:
        pool.Add(file)
    factory = message_factory.MessageFactory(pool)
    make = getattr(message_factory, "GetMessageClass", None) or factory.GetPrototype
    return lambda name: make(pool.FindMessageTypeByName(name))


class Profile(NamedTuple):
    id: str  # Parca has none, so there the bytes stand for it
    labels: dict
    kind: str  # "cpu", "blocked" or "lost"
    stacks: Counter  # by names, root first: samples, or microseconds
    verdicts: set
    start_ns: int
    pprof: bytes

    @property
    def service(self):
        return self.labels.get("service_name") or self.labels["service.name"]


def decode_pprof(classes, identity, pairs, data):
    labels = {pair.name: pair.value for pair in pairs}
    assert len(labels) == len(pairs) <= MAX_LABELS
    assert all(re.fullmatch(r"[a-zA-Z_]\w*", name, re.A) for name in labels)
    raw = gzip.decompress(data)
    profile = classes("perftools.profiles.Profile").FromString(raw)
    assert len(raw) <= MAX_SIZE and profile.period_type.type
    text = profile.string_table
    functions = {function.id: text[function.name] for function in profile.function}
    names = {location.id: functions[location.line[0].function_id] for location in profile.location}
    stacks, verdicts = Counter(), set()
    for sample in profile.sample:
        stacks[tuple(names[place] for place in sample.location_id[::-1])] += sample.value[0]
        tags = {text[label.key]: text[label.str] for label in sample.label}
        assert not {"pid", "tid"} & set(tags)
        verdicts.add(tags.get("verdict"))
    assert len(profile.sample) <= MAX_SAMPLES
    kind = {"process_cpu": "cpu", "off_cpu": "blocked", "tracedec_lost": "lost"}[labels["__name__"]]
    return Profile(identity or data.hex(), labels, kind, stacks, verdicts, profile.time_nanos, data)


def decode_pyroscope(classes, body):
    for series in classes("stores.PushRequest").FromString(body).series:
        for sample in series.samples:
            assert uuid.UUID(sample.ID).version == 4
            yield decode_pprof(classes, sample.ID, series.labels, sample.raw_profile)


def decode_parca(classes, body):
    for series in json_format.Parse(body, classes("stores.WriteRawRequest")()).series:
        for sample in series.samples:
            yield decode_pprof(classes, "", series.labels.labels, sample.raw_profile)


def decode_otlp(classes, body):
    raw = gzip.decompress(body)
    request = classes(f"{OTLP}.ExportProfilesServiceRequest").FromString(raw)
    tables = request.dictionary
    text = tables.string_table
    assert len(raw) <= MAX_SIZE and text[0] == "" and len(set(text)) == len(text)
    for name in ("mapping", "location", "function", "link", "attribute", "stack"):
        assert getattr(tables, f"{name}_table")[0].ByteSize() == 0
    names = [text[tables.function_table[location.lines[0].function_index].name_strindex]
             if location.lines else None for location in tables.location_table]
    for resource in request.resource_profiles:
        labels = {pair.key: pair.value.string_value for pair in resource.resource.attributes}
        for profile in resource.scope_profiles[0].profiles:
            kind = {"samples": "cpu", "off_cpu": "blocked",
                    "lost_samples": "lost"}[text[profile.sample_type.type_strindex]]
            stacks, verdicts = Counter(), set()
            for sample in profile.samples:
                places = tables.stack_table[sample.stack_index].location_indices[::-1]
                stacks[tuple(names[place] for place in places)] += \
                    sum(sample.values) // (1000 if kind == "blocked" else 1)
                verdicts |= {tag.value.string_value for tag in
                             map(tables.attribute_table.__getitem__, sample.attribute_indices)
                             if text[tag.key_strindex] == "verdict"}
            assert len(profile.profile_id) == 16 and len(profile.samples) <= MAX_SAMPLES
            yield Profile(profile.profile_id.hex(), labels, kind, stacks, verdicts,
                          profile.time_unix_nano, b"")


ENDPOINTS = {
    "/push.v1.PusherService/Push": ("application/proto", decode_pyroscope),
    "/api/profiles/writeraw": ("application/json", decode_parca),
    "/v1development/profiles": ("application/x-protobuf", decode_otlp),
}


class Request(NamedTuple):
    path: str
    headers: dict
    body: bytes
    status: int  # 0 if it got no answer
    time: float


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status, headers, text = self.server.answer(len(self.server.requests))
        self.server.requests.append(
            Request(self.path, self.headers, body, status, time.monotonic()))
        if not status:
            self.rfile.read()  # until the agent gives up or is killed
            return
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(text)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *arguments):
        pass


class StandIn(http.server.ThreadingHTTPServer):
    """`answer` gets the number of a request, and gives the status, headers and body."""

    def __init__(self, classes):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()  # it has its port, and refuses connections until it is started
        self.classes, self.requests, self.started = classes, [], False
        self.answer = lambda number: (200, {}, b"")
        self.url = f"http://127.0.0.1:{self.server_port}"

    def start(self):
        self.server_activate()
        self.started = True
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def stop(self):
        if self.started:
            self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        pass

    def decode(self, request):
        content_type, decoder = ENDPOINTS[request.path]
        assert request.headers["Content-Type"] == content_type and len(request.body) <= MAX_SIZE
        profiles = list(decoder(self.classes, request.body))
        assert all(len(stack) <= MAX_FRAMES for profile in profiles for stack in profile.stacks)
        return profiles

    def profiles(self, kind="cpu"):
        """Those that it took, each once."""
        taken = {profile.id: profile for request in self.requests if request.status == 200
                 for profile in self.decode(request)}
        return [profile for profile in taken.values() if profile.kind == kind]

    def stacks(self, kind="cpu"):
        return sum((profile.stacks for profile in self.profiles(kind)), Counter())
