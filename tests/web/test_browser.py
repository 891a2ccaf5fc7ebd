"""The page wrapper and MiniWoB++, in a real Chromium."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from doubles import HashEncoder, RuleReader

import aec
from aec.core.loop import Observer
from aec.envs.experts import expert_recording

FORM = """<title>Order</title><meta charset=utf-8>
<form onsubmit="window.sent = [who.value, size.value, gift.checked, day.value].join(); return false">
<input id=who><select id=size><option>S<option>XL</select><input id=gift type=checkbox><input id=day type=date>
<button id=send>Send</button><button id=off disabled>Off</button></form>
<p hidden>secret</p><p class=advert>Buy</p><p id=quote>a "b"<br>[9] ü</p><a id=ask onclick="alert(1)">Ask</a>"""


def act(env, text, name, target, /, **rest):
    number = int(re.search(rf'\[(\d+)\].* id="{target}"', text)[1])
    return env.step({"name": name, "arguments": {"element": number, **rest}})


def running(group):
    listed = subprocess.run(["ps", "-A", "-o", "pgid=,stat="], capture_output=True, text=True).stdout.splitlines()
    return any(int(row.split()[0]) == group and "Z" not in row for row in listed)


def has_ended(group):
    deadline = time.monotonic() + 30
    while running(group) and time.monotonic() < deadline:
        time.sleep(0.1)
    return not running(group)


@contextmanager
def server(pages):
    """It gives its address and the paths that were asked for. A page that is an address redirects there."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            page = pages.get(self.path, "")
            self.send_response(302 if page.startswith("http") else 200)
            self.send_header(*(("Location", page) if page.startswith("http") else ("Content-Type", "text/html")))
            self.end_headers()
            self.wfile.write(page.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as serving:
        Thread(target=serving.serve_forever, args=[0.05], daemon=True).start()
        yield f"127.0.0.1:{serving.server_port}", asked
        serving.shutdown()


@pytest.fixture
def form(tmp_path):
    (page := tmp_path / "a form #1.html").write_text(FORM, encoding="utf-8")
    return page


def test_a_form_is_read_filled_in_and_sent(chromium, form):
    wanted = 'window.sent ? +(sent === `Zoë "); </script>,XL,true,2010-05-20`) : null'
    with closing(aec.PageEnv(form, "`${document.title} ${seed}`", wanted, hide=".advert")) as env:
        observation, info = env.reset(seed=4)
        text = observation["text"]
        assert observation["mission"] == "Order 4"
        assert not any(tool["read_only"] for tool in info["tools"])
        assert "secret" not in text
        assert "Buy" not in text
        assert ' "a \\"b\\""\n "[9] ü"' in text
        assert act(env, text, "click", "off")[0]["text"].endswith("That element is disabled.")
        assert act(env, text, "type", "send", text="x")[0]["text"].endswith("That element takes no text.")
        assert act(env, text, "select", "size", option="M")[0]["text"].endswith("has no such option.")
        assert env.step({"name": "click", "arguments": {"element": -5}})[0]["text"].endswith("is not on the page.")
        act(env, text, "click", "ask")
        act(env, text, "select", "size", option="XL")
        act(env, text, "type", "day", text="05/20/2010")
        assert 'id="gift" checked' in act(env, text, "click", "gift")[0]["text"]
        act(env, text, "type", "who", text='Zoë "); </script>')
        assert env.step({"name": "press", "arguments": {"key": "Enter"}})[1:3] == (1, True)
        assert env.reset(seed=4)[0] == observation
        group = env.browser.process.pid
    assert has_ended(group)


def test_only_the_pages_that_were_given_are_opened(chromium, tmp_path):
    pages = {}
    with server(pages) as (own, asked), server({}) as (other, strays):
        links = {"away": f"http://{other}/", "beside": "/admin", "up": "/shop/%2e%2e/admin", "bounce": "/shop/out"}
        pages["/shop/out"], pages["/shop/cart"] = f"http://{other}/", "<p>Cart</p>"
        pages["/start"] = "".join(f'<a id={name} href="{to}">x</a>' for name, to in links.items()) + (
            f"""<a id=tab target=_blank href="http://{other}/">x</a><a id=cart href="/shop/cart">x</a>
            <img src="http://{other}/i"><iframe src="/admin"></iframe><script src="/lib.js"></script>
            <script>fetch("http://{other}/f"); new WebSocket("ws://{other}/w"); open("http://{other}/o");
            new Worker(URL.createObjectURL(new Blob(['fetch("http://{other}/k")'])))</script>"""
        )
        with closing(aec.PageEnv(f"http://{own}/start", "'Go.'", "null", allow=[f"http://{own}/shop/"])) as env:
            text = env.reset(seed=0)[0]["text"]
            for name in [*links, "tab"]:
                assert act(env, text, "click", name)[0]["text"].startswith(text)
            assert act(env, text, "click", "cart")[0]["text"] == '[1] p "Cart"'
    assert strays == []
    assert set(asked) - {"/favicon.ico"} == {"/start", "/lib.js", "/shop/out", "/shop/cart"}


def test_a_local_page_opens_no_other_file(chromium, tmp_path):
    (site := tmp_path / "site").mkdir()
    (tmp_path / "outer.js").write_text("document.write('outer')")
    (site / "inner.js").write_text("document.write('inner')")
    (site / "link.js").symlink_to(tmp_path / "outer.js")
    (site / "other.html").write_text("private")
    scripts = "".join(f"<script src={name}.js></script>" for name in ("inner", "../outer", "link"))
    (site / "page.html").write_text(f"<a id=go href=other.html>x</a>{scripts}")
    with closing(aec.PageEnv(site / "page.html", "'Go.'", "null", wait=0.5)) as env:
        text = env.reset(seed=0)[0]["text"]
        assert text == '[1] a "x" id="go"\n"inner"'
        assert act(env, text, "click", "go")[0]["text"] == f"{text}\nThat leads to a page which is not allowed."


def test_a_page_that_hangs_ends_the_run(chromium, tmp_path):
    (page := tmp_path / "page.html").write_text("<a id=go onclick='for (;;);'>x</a>")
    with closing(aec.PageEnv(page, "'Go.'", "null")) as env:
        text, group = env.reset(seed=0)[0]["text"], env.browser.process.pid
        env.browser.timeout = 0.5
        with pytest.raises(aec.RunError, match=r"no answer within 0\.5 s"):
            act(env, text, "click", "go")
        assert has_ended(group)


def test_the_browser_does_not_outlive_a_killed_run(chromium, form):
    code = (
        "import aec, sys; env = aec.PageEnv(sys.argv[1], '1', '1'); print(env.browser.process.pid, flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", code, form], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        group = int(run.stdout.readline())
        assert running(group)
        run.kill()
    assert has_ended(group)


def test_miniwob_is_learned_and_a_dead_browser_loses_nothing(chromium, tmp_path):
    class Killer(Observer):
        def ended(self, outcome):
            os.kill(group, signal.SIGKILL)

    parts = {"memory": tmp_path / "web.db", "reader": RuleReader(), "encoder": HashEncoder()}
    with closing(aec.make("MiniWoB", task="login-user")) as env:
        with pytest.raises(aec.InputError, match="only training episodes"):
            expert_recording(env, 1)
        assert env.reset(seed=2)[0] == env.reset(seed=2)[0] != env.reset(seed=3)[0]
        with aec.Agent(**parts) as agent:
            agent.learn_from([expert_recording(env, 2 * at) for at in range(5)])
            group = env.unwrapped.browser.process.pid
            with pytest.raises(aec.RunError, match="Chromium has stopped"):
                agent.learn(env, 100, 0, [Killer()])
        assert has_ended(group)
        with aec.Agent(**parts) as agent:
            assert agent.policy.episodes == 6
            assert aec.evaluate(agent, env, 10, 0).success == 1


def test_what_was_typed_is_gone_in_the_next_episode(chromium):
    with closing(aec.make("MiniWoB", task="scroll-text")) as env:
        first = env.reset(seed=0)[0]
        assert act(env, first["text"], "type", "text-area", text="mine")[0] != first
        assert env.reset(seed=0)[0] == first


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"chromium": "no-such-browser"}, "apt-get install chromium"),
        ({"page": "missing.html"}, "no page at"),
        ({"page": "javascript:1"}, "no page at"),
        ({"allow": ["http://*/"]}, "no page at"),
        ({"score": None}, "JavaScript expressions"),
        ({"wait": -1}, "must be seconds"),
        ({"practice": "no"}, "true or false"),
    ],
)
def test_bad_input_names_the_fix(form, given, message):
    with pytest.raises(aec.InputError, match=message):
        aec.PageEnv(**{"page": form, "mission": "1", "score": "1"} | given)


def test_a_program_that_is_no_browser_is_reported(form):
    with pytest.raises(aec.RunError, match="did not start"):
        aec.PageEnv(form, "1", "1", chromium="false").reset()


def test_missing_pages_and_tasks_are_named(chromium, monkeypatch):
    with pytest.raises(aec.InputError, match="Did you mean 'login-user'"):
        aec.make("MiniWoB", task="login_user")
    monkeypatch.setattr("aec.envs.web.miniwob.find_spec", lambda _: None)
    with pytest.raises(aec.InputError, match=re.escape('pip install ".[web]"')):
        aec.make("MiniWoB")
