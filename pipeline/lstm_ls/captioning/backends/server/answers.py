"""Reading a chat completion: its text without a reasoning model's thinking, or its refusal."""

import re
from typing import NamedTuple

from pydantic import BaseModel, Field

FILTERED = "its content filter blocked the clip"
_THINKING_START = re.compile(r"<think(?:ing)?>|◁think▷|\[THINK\]")
_THINKING_END = re.compile(r"</think(?:ing)?>|◁/think▷|\[/THINK\]")
# Most models refuse in the answer itself. "I can't tell who it is, but a man sings" is no refusal.
_CANNOT = r"I(?: can['’]t| cannot| won['’]t|(?:['’]m| am) (?:unable|not able) to)"
_REFUSAL = re.compile(
    rf"(?:(?:I['’]m |I am )?sorry|I apologi[sz]e)[,.]? (?:but )?{_CANNOT}|{_CANNOT} (?:help|assist)\b",
    re.IGNORECASE,
)


class Answer(NamedTuple):
    text: str = ""
    is_cut: bool = False  # by the limit on tokens
    refusal: str | None = None


class _Part(BaseModel):
    text: str = ""  # a part with thinking has none


class _Message(BaseModel):
    """A server that separates the thinking puts it in `reasoning` or `reasoning_content`: neither is read."""

    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


def read_answer(body: str) -> Answer:
    """Return the answer in a response's body. Raises ValueError if that is not a chat completion."""
    choice = _Completion.model_validate_json(body).choices[0]
    if choice.message.refusal or choice.finish_reason == "content_filter":
        return Answer(refusal=choice.message.refusal or FILTERED)
    content = choice.message.content or ""
    text = without_thinking(content if isinstance(content, str) else "".join(one.text for one in content))
    return Answer(refusal=text) if _REFUSAL.match(text) else Answer(text, choice.finish_reason == "length")


def without_thinking(text: str) -> str:
    """Return what follows the last thinking. Its opening tag may be in the prompt, and its end be cut off."""
    return _THINKING_START.split(_THINKING_END.split(text)[-1])[0].strip()
