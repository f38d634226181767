import asyncio
import gzip
import io
import json
import random
import re
import select
import signal
import socket
import threading
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import quote, urlencode
from urllib.request import urlopen

import docx
import pytest
import requests
import uvicorn
from libretranslatepy import LibreTranslateAPI

from mt.server.app import create_app
from mt.server.batcher import Batcher
from mt.translator.messages import Text
from mt.translator.translator import Translator
from tests import families
from tests.toys import spawn, toy_lines, untrained_folder, write

DOG, HUND, KEY = "The dog sees a cat.", "Der Hund sieht eine Katze.", "sésame"
GOOD = {"q": DOG, "source": "en", "target": "de", "api_key": KEY}


@pytest.fixture(scope="module")
def serving(mt):
    """What `mt serve` would serve, from a thread of this process. Gives the port."""

    @contextmanager
    def serve(*arguments):
        apps = []
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("MT_API_KEY", KEY)
            patch.setattr("mt.server.serve.serve", lambda each, _, __, limits: apps.append(create_app(each, limits)))
            mt("serve", *arguments, "--threads", 1)
        server = uvicorn.Server(uvicorn.Config(apps[0], log_config=None))
        with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as thread:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            thread.submit(server.run, [listener])
            try:
                yield listener.getsockname()[1]
            finally:
                server.should_exit = True

    return serve


@pytest.fixture(scope="module")
def port(serving, trained, tmp_path_factory):
    with serving(trained, untrained_folder(tmp_path_factory.mktemp("zh"), "zh-TW"), "--max-characters", 500) as port:
        yield port


def send(port, body=None, path="/translate"):
    connection = HTTPConnection("127.0.0.1", port, timeout=120)
    content = body if isinstance(body, bytes | None) else json.dumps(body)
    connection.request("GET" if body is None else "POST", path, content, {"Content-Type": "application/json"})
    return connection


def ask(port, body=None, path="/translate"):
    reply = send(port, body, path).getresponse()
    return reply.status, json.load(reply)


def test_a_published_client_lists_languages_and_translates(port):
    client = LibreTranslateAPI(f"http://127.0.0.1:{port}", KEY)
    assert client.translate(DOG, "en", "de") == HUND
    assert client.languages()[0] == {"code": "en", "name": "English", "targets": ["de", "zh-TW"]}


def test_a_form_may_repeat_its_text_field(port):
    form = urlencode(GOOD | {"q": [DOG, "1"]}, doseq=True).encode()
    assert json.load(urlopen(f"http://127.0.0.1:{port}/translate", form)) == {"translatedText": [HUND, "1"]}


def test_lists_line_breaks_and_the_other_routes(port):
    assert ask(port, GOOD | {"q": [f"{DOG}\n\n{DOG}", ""]}) == (200, {"translatedText": [f"{HUND}\n\n{HUND}", ""]})
    assert ask(port, GOOD | {"source": "auto"})[1]["detectedLanguage"]["language"] == "en"
    assert ask(port, GOOD | {"target": "zt"})[1]["translatedText"] != HUND
    assert ask(port, path="/health") == (200, {"status": "ok"})
    assert b"<textarea" in send(port, path="/").getresponse().read()


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (GOOD | {"api_key": "wrong"}, 403, "API key"),
        (GOOD | {"target": "zh-CN"}, 400, "en to de, en to zh-TW"),
        (GOOD | {"target": 3}, 400, "language codes"),
        (GOOD | {"q": None}, 400, "field q"),
        (GOOD | {"q": "\ud800"}, 400, "not valid Unicode"),
        (GOOD | {"q": "x" * 501}, 413, "500 characters"),
        (GOOD | {"padding": "x" * 110_000}, 413, "bytes"),
        (b"[1, 2]", 400, "JSON object"),
    ],
    ids=range(8),
)
def test_a_bad_request_gets_a_clear_reply(port, body, status, words):
    code, answer = ask(port, body)
    assert code == status and words in answer["error"]


def test_concurrent_clients_each_get_their_own_answer(port, trained):
    lines = toy_lines("test.en")
    with ThreadPoolExecutor(16) as clients:
        answers = list(clients.map(lambda line: ask(port, GOOD | {"q": line})[1]["translatedText"], lines))
    assert answers == Translator.load(trained).translate(lines)


def test_a_busy_port_is_a_message(mt, trained, port):
    assert "cannot listen" in mt("serve", trained, "--port", port, expect=2).err


def test_sigterm_finishes_the_request_in_flight(exported):
    with spawn("serve", exported, "--port", 0, "--threads", 1) as process:
        try:
            port = int(re.search(rb"http://127.0.0.1:(\d+)", process.stderr.readline())[1])
            connection = send(port, GOOD | {"q": [DOG] * 1000})
            assert ask(port, path="/health")[0] == 200  # so the first request has been taken up
            process.send_signal(signal.SIGTERM)
            assert json.load(connection.getresponse())["translatedText"] == [HUND] * 1000
            assert process.wait(60) == 143 and b"Traceback" not in process.stderr.read()
        finally:
            process.kill()


class Gated:
    """Work that notes each round, and waits in the first until it is let through."""

    def __init__(self):
        self.gate, self.rounds = threading.Event(), []

    def __call__(self, texts):
        self.rounds.append([text.string for text in texts])
        self.gate.wait()
        return [[str(1 / len(text.string))] for text in texts]

    def serve(self, requests, most_waiting=100, leaving=()):
        async def scenario():
            batcher, tasks = Batcher(most_waiting), []
            for texts in requests:
                tasks.append(asyncio.create_task(batcher.translate(self, list(map(Text, texts)))))
                while not self.rounds:
                    await asyncio.sleep(0.001)
            await asyncio.sleep(0)
            for index in leaving:
                tasks[index].cancel()
            self.gate.set()
            return await asyncio.gather(*tasks, return_exceptions=True)

        return asyncio.run(scenario())


def test_waiting_requests_share_a_round_and_a_full_queue_refuses():
    work = Gated()
    first, second, failed, fourth, refused = work.serve([["a"], ["bb"], [""], ["dddd"], ["eeeee"]], most_waiting=3)
    assert work.rounds[:2] == [["a"], ["", "bb", "dddd"]]
    assert (first, second, fourth) == ([["1.0"]], [["0.5"]], [["0.25"]])
    assert isinstance(failed, ZeroDivisionError) and refused.status_code == 503


def test_a_short_request_goes_next_and_the_work_of_one_that_left_is_dropped():
    work = Gated()
    answers = work.serve([["a" * 1000] * 20, ["b" * 1000] * 20, ["c" * 1000] * 20, ["d"]], leaving=[0, 2])
    assert work.rounds[1][0] == "d" and answers[1] == [["0.001"]] * 20
    assert Counter(text[0] for texts in work.rounds for text in texts) == {"a": 3, "b": 20, "d": 1}


def long_request(port):
    return send(port, GOOD | {"q": [f"{line} {line}" for line in toy_lines("train.en")[:200]]})


def test_a_short_request_overtakes_long_ones_and_clients_that_leave_free_the_queue(serving, untrained):
    with serving(untrained, "--max-queue", 12) as port:
        waiting = [long_request(port) for _ in range(10)]
        assert ask(port, path="/health")[0] == 200  # so they have been taken up
        assert ask(port, GOOD)[0] == 200
        assert len(select.select([each.sock for each in waiting], [], [], 0)[0]) < 3
        for each in waiting:
            each.close()
        assert ask(port, GOOD)[0] == 200
        assert [each.getresponse().status for each in [send(port, GOOD) for _ in range(12)]] == [200] * 12


def test_a_short_request_overtakes_one_long_text_which_comes_back_whole(serving, trained):
    lines = toy_lines("train.en")[:400]
    text = "\n\n".join(" ".join(lines[start : start + 50]) for start in range(0, 400, 50))
    with serving(trained) as port:
        long = send(port, GOOD | {"q": text})
        assert ask(port, path="/health")[0] == 200  # so it has been taken up
        assert ask(port, GOOD) == (200, {"translatedText": HUND})
        assert not select.select([long.sock], [], [], 0)[0]
        assert json.load(long.getresponse())["translatedText"] == Translator.load(trained).translate(text)


def test_a_half_sent_body_is_not_waited_for(port, monkeypatch):
    monkeypatch.setattr("mt.server.fields._SECONDS_FOR_A_BODY", 0.1)
    with socket.create_connection(("127.0.0.1", port)) as client:
        client.sendall(b"POST /translate HTTP/1.1\r\nHost: x\r\nContent-Length: 100\r\n\r\nq=")
        assert b" 408 " in client.recv(1000)


def test_alternatives_and_the_settings_of_a_front_end(port):
    answer = ask(port, GOOD | {"alternatives": 2})[1]
    assert answer["translatedText"] == HUND and len({HUND, *answer["alternatives"]}) == 3
    assert ask(port, GOOD | {"q": [DOG, "1"], "alternatives": "2"})[1]["alternatives"] == [answer["alternatives"], []]
    assert ask(port, GOOD | {"alternatives": "many"})[0] == 400
    settings = ask(port, path="/frontend/settings")[1]
    assert (settings["charLimit"], settings["keyRequired"]) == (500, True)
    assert settings["language"]["target"] == {"code": "de", "name": "German"}


def origin_allowed(port, origin):
    connection = HTTPConnection("127.0.0.1", port, timeout=120)
    asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "content-type"}
    connection.request("OPTIONS", "/translate", headers={"Origin": origin, **asked})
    return connection.getresponse().getheader("Access-Control-Allow-Origin") == origin


def status_of_a_form(port, origin, relation="cross-site"):
    connection = HTTPConnection("127.0.0.1", port, timeout=120)
    form = urlencode(GOOD | {"target": "auto", "q": "1"})
    connection.request("POST", "/translate", form, {"Origin": origin, "Sec-Fetch-Site": relation})
    return connection.getresponse().status


def test_a_form_is_translated_only_for_the_servers_own_page_and_those_that_are_named(serving, untrained):
    with serving(untrained, "--allow-origin", "https://example.org") as port:
        assert status_of_a_form(port, "https://example.com") == 403
        assert status_of_a_form(port, "https://example.org") == 200
        assert status_of_a_form(port, "https://proxy.example", "same-origin") == 200


def test_only_the_pages_that_are_named_may_call_it_and_pb_is_brazilian(serving, port, tmp_path):
    assert not origin_allowed(port, "https://example.org")
    models = untrained_folder(tmp_path / "br", "pt-BR"), untrained_folder(tmp_path / "pt", "pt-PT", seed=1)
    with serving(*models, "--allow-origin", "https://Example.org/") as own:
        assert origin_allowed(own, "https://example.org") and not origin_allowed(own, "https://example.com")
        pb, brazil, portugal = (ask(own, GOOD | {"target": code}) for code in ("pb", "pt-BR", "pt-PT"))
    assert pb == brazil != portugal


def test_html_is_translated_as_a_document(port):
    page = '<html lang="en"><p>{}</p><pre>The dog</pre><img alt="{}"></html>'
    status, answer = ask(port, GOOD | {"q": page.format(DOG.replace(" a ", "\n a "), DOG), "format": "html"})[:2]
    assert (status, answer["translatedText"]) == (200, page.format(HUND, HUND).replace('"en"', '"de"'))


def test_a_form_may_hold_utf_8_that_is_not_escaped(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=120)
    body = f"q=和平&source=en&target=de&api_key={KEY}".encode()
    connection.request("POST", "/translate", body, {"Content-Type": "application/x-www-form-urlencoded"})
    assert json.load(connection.getresponse()) == {"translatedText": "和平"}


def upload(port, name, content, **fields):
    fields = {"source": "en", "target": "de", "api_key": KEY} | fields
    return requests.post(f"http://127.0.0.1:{port}/translate_file", fields, files={"file": (name, content)})


@pytest.mark.parametrize(
    ("name", "saved_as", "content"),
    [
        ("my notes.txt", "my_notes_de.txt", f"{DOG}\n\n{DOG}\n"),
        ("../für.MD", ".._f%C3%BCr_de.MD", f"# {DOG}\n\n```\n{DOG}\n```\n"),
        ("हिंदी.txt", quote("हिंदी_de.txt"), f"{DOG}\n"),
        ("app.POT", "app_de.po", f'msgid "{DOG}"\nmsgstr ""\n'),
        ("film.srt", "film_de.srt", f"1\n00:00:01,000 --> 00:00:04,000\n{DOG}\n"),
    ],
)
def test_a_file_comes_back_as_mt_translate_writes_it(mt, port, trained, tmp_path, name, saved_as, content):
    reply = requests.get(upload(port, name, content).json()["translatedFileUrl"])
    (given := tmp_path / f"given.{name.rpartition('.')[2]}").write_text(content)
    assert reply.content.decode() == mt("translate", trained, "-i", given).out and HUND in reply.text
    assert reply.headers["Content-Disposition"] == f"attachment; filename*=UTF-8''{saved_as}"


def test_a_document_may_have_pictures(port):
    document = docx.Document()
    document.add_paragraph(DOG)
    document.save(content := io.BytesIO())
    with zipfile.ZipFile(content, "a") as archive:
        archive.writestr("word/media/image1.jpeg", random.Random(0).randbytes(500_000))
    reply = requests.get(upload(port, "a.docx", content.getvalue()).json()["translatedFileUrl"])
    assert docx.Document(io.BytesIO(reply.content)).paragraphs[0].text == HUND and len(reply.content) > 500_000


def zipped(text):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", text)
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "fields", "status", "words"),
    [
        ("a.txt", DOG, {"api_key": "wrong"}, 403, "API key"),
        ("a.pdf", "%PDF-", {}, 400, ".txt .po"),
        ("a.json", '{"a":\n', {}, 400, "a.json, line"),
        ("a.txt", gzip.compress(DOG.encode(), mtime=0), {}, 400, "not utf-8"),
        ("a.xlsx", "no workbook", {}, 400, "a.xlsx is not"),
        ("a.docx", zipped("text").replace(b"PK\1\2", b"lost"), {}, 400, "a.docx"),
        ("a.docx", zipped(" " * 100_000), {}, 413, "100 times"),
        ("a.md", "word " * 101, {}, 413, "500 characters"),
        ("a.txt", "word " * 101, {}, 413, "500 characters"),
        ("a.md", "\n" * 110_000, {}, 413, "Without its pictures"),
    ],
    ids=range(10),
)
def test_a_bad_file_gets_a_clear_reply(port, name, content, fields, status, words):
    reply = upload(port, name, content, **fields)
    assert reply.status_code == status and words in reply.json()["error"] and "upload" not in reply.text


def test_no_file_of_any_format_makes_the_server_fail(port):
    for suffix in ask(port, path="/frontend/settings")[1]["supportedFilesFormat"]:
        for content in (b"", b"\xff\0 1", zipped("1")):
            reply = upload(port, f"a{suffix}", content)
            assert reply.status_code in (200, 400) and "upload" not in reply.text, (suffix, content)


def test_a_file_must_be_sent_and_only_the_latest_are_held(port, monkeypatch):
    assert ask(port, GOOD, "/translate_file")[0] == 400
    assert ".po" in ask(port, path="/frontend/settings")[1]["supportedFilesFormat"]
    first = upload(port, "a.txt", "1").json()["translatedFileUrl"]
    assert requests.get(first).text == "1\n"
    monkeypatch.setattr("mt.server.files._MOST_HELD", 1)
    second = upload(port, "a.txt", "2").json()["translatedFileUrl"]
    assert (requests.get(first).status_code, requests.get(second).text) == (404, "2\n")


def test_a_server_uses_a_memory_for_the_languages_that_it_has(serving, trained, tmp_path):
    memory = write(tmp_path / "m.tsv", "en\tde", f"{DOG}\tGemerkt.")
    with serving(untrained_folder(tmp_path / "zh", "zh-TW"), trained, "--memory", memory) as port:
        german, chinese = (ask(port, GOOD | {"target": code})[1]["translatedText"] for code in ("de", "zh-TW"))
    assert german == "Gemerkt." != chinese


def test_a_published_model_is_served_between_any_two_of_its_languages(serving, tmp_path):
    model = families.build(tmp_path, "m2m100")
    with serving(model, "--beam", 1) as port:
        offered = {each["code"]: each["targets"] for each in ask(port, path="/languages")[1]}
        assert len(offered) == 100 and len(offered["sw"]) == 99 and "de" in offered["sw"]
        for source in ("en", "sw"):
            expected = Translator.load(model, source_lang=source, beam=1).translate(DOG, to="de")
            assert ask(port, GOOD | {"source": source}) == (200, {"translatedText": expected})
        status, answer = ask(port, GOOD | {"source": "auto"})
        assert status == 400 and len(answer["error"]) < 1000
