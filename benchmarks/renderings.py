"""Other ways to write a page and its tools, to show that the agent does not lean on those of `aec.PageEnv`."""

import json
import re
from html import escape

import gymnasium

_ROW = re.compile(r'( *)(?:\[(\d+)\] (\S+))? ?("(?:[^"\\]|\\.)*")?(.*)')
_ATTRIBUTE = re.compile(r'([\w-]+)(?:=("(?:[^"\\]|\\.)*"))?')
NAMES = {"click": "tap", "type": "fill", "select": "choose"}


def elements(text):
    """Each row as its number (or None), its tag, its text and its attributes."""
    for row in text.split("\n"):
        _, number, tag, said, rest = _ROW.fullmatch(row).groups()
        if number or said:
            attributes = {key: json.loads(value or "true") for key, value in _ATTRIBUTE.findall(rest)}
            yield number and int(number), tag, json.loads(said or '""'), attributes


def as_json(text):
    """Flat records, much as MiniWoB++'s own interface gives them. They are numbered anew at each step."""
    records, handles = [], {}
    for at, (number, tag, said, attributes) in enumerate(elements(text)):
        kind = "_".join(filter(None, (tag or "t", attributes.get("type"))))
        value = attributes.get("value", attributes.get("checked", ""))
        named = {"id": attributes.get("id", ""), "classes": attributes.get("class", "")}
        records.append({"tag": kind, "ref": at, "text": said, "value": value} | named)
        handles[number] = at
    return json.dumps({"elements": records}, ensure_ascii=False), handles


def as_markup(text):
    """Tags with no nesting and few attributes. The tools list their handles."""
    rows, handles = [], {}
    for number, tag, said, attributes in elements(text):
        kept = "".join(
            f" {key}='{escape(str(attributes[key]))}'"
            for key in ("class", "type", "value", "checked")
            if key in attributes
        )
        rows.append(
            f"<{tag} uid=e{number}{kept} name='{attributes.get('id', '')}'>{escape(said, False)}</{tag}>"
            if number
            else said
        )
        handles |= {number: f"e{number}"} if number else {}
    return "Page:\n" + "\n".join(rows), handles


def as_prose(text):
    """Rows with no attribute's name, for listed commands."""
    rows, handles = [], {}
    for number, tag, said, attributes in elements(text):
        notes = ", ".join(key if value is True else value for key, value in attributes.items() if value)
        rows.append(f"{number}: {tag} {f'{said!r} ' * bool(said)}({notes})" if number else repr(said))
        handles |= {number: number} if number else {}
    return "\n".join(rows), handles


RENDERINGS = {"json": as_json, "markup": as_markup, "commands": as_prose}


def commands(mission, text):
    """Each listed command with its call. A field may take what the mission quotes, or one of its words."""
    texts = dict.fromkeys(re.findall(r'"(.*?)"', mission) or re.findall(r"[\w/]+", mission))
    found, lists = {}, []
    for number, tag, said, attributes in (row for row in elements(text) if row[0]):
        found[f"click {number}"] = {"name": "click", "arguments": {"element": number}}
        lists += [number] * (tag == "select")
        if tag == "option":
            found[f'pick "{said}" in {lists[-1]}'] = {
                "name": "select",
                "arguments": {"element": lists[-1], "option": said},
            }
        for one in texts if tag in ("input", "textarea") and "value" in attributes else ():
            found[f'write "{one}" into {number}'] = {"name": "type", "arguments": {"element": number, "text": one}}
    return found


def tools(handles):
    values = list(handles.values())
    target = {"enum": values} if isinstance(values[0], str) else {"type": "integer"}
    parts = {"tap": {}, "fill": {"content": {"type": "string"}}, "choose": {"content": {"type": "string"}}}
    return [
        {"name": name, "parameters": {"properties": own | {"target": target}, "required": [*own, "target"]}}
        for name, own in parts.items()
    ]


def reworded(call, handles):
    element, *rest = (call["arguments"][key] for key in sorted(call["arguments"]))
    arguments = dict(zip(("target", "content"), (handles[element], *rest), strict=False))
    return {"name": NAMES[call["name"]], "arguments": arguments}


class Rendered(gymnasium.Wrapper):
    """No tool is read-only here, as on a user's own page."""

    def __init__(self, env, rendering):
        super().__init__(env)
        self._render, self._listed = RENDERINGS[rendering], rendering == "commands"

    def reset(self, **keywords):
        return self._seen(self.env.reset(**keywords)[0])

    def step(self, action):
        observation, *outcome, own = self.env.step(self._commands[action] if self._listed else self._call(**action))
        observation, info = self._seen(observation)
        return observation, *outcome, info | {"success": own["success"]}

    def expert(self):
        for call in self.env.get_wrapper_attr("expert")():
            if self._listed:
                yield next(command for command, own in self._commands.items() if own == call)
            else:
                yield reworded(call, self._handles)

    def _call(self, name, arguments):
        name = next(own for own, other in NAMES.items() if other == name)
        element = next((own for own, other in self._handles.items() if other == arguments["target"]), None) or 0
        rest = {"text" if name == "type" else "option": arguments["content"]} if name != "click" else {}
        return {"name": name, "arguments": {"element": element} | rest}

    def _seen(self, observation):
        text, self._handles = self._render(observation["text"])
        self._commands = commands(**observation) if self._listed else {}
        info = {"actions": list(self._commands)} if self._listed else {"tools": tools(self._handles)}
        return observation | {"text": text}, info
