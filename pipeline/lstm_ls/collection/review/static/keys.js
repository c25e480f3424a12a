// The keyboard. A letter or digit is a command only if it stands alone; anything else is taken for typing.

import * as drafts from "./drafts.js";
import { $ } from "./page.js";
import { current } from "./scene.js";

const ALONE_MS = 400; // a command waits so long for a next character, which would make it the start of a word
const MODIFIERS = ["Shift", "CapsLock", "AltGraph"];
let waiting = null; // {typed, command, timer}

const picks = () => [...document.querySelectorAll(".pick")];
const press = (button) => button && { button, run: () => button.click() };
const markedPick = () => document.activeElement.closest("#candidates li")?.firstChild;
const chosenPick = () => document.querySelector(".pick[aria-current=true]");

function moveFocus(step) {
  const index = picks().indexOf(markedPick() ?? chosenPick());
  picks().at((index < 0 ? Math.min(step, 0) : index + step) % picks().length)?.focus();
}

function edit() {
  if (!markedPick() && $("text").value) $("text").focus();
  else (markedPick() ?? chosenPick() ?? picks()[0])?.nextSibling.click();
}

function commandOf(character) {
  if (character === "u") return press($("undo"));
  if (!current) return null;
  if (/^[1-9]$/.test(character)) return press(picks()[character - 1]);
  if (character === "e") return { run: edit, opensField: true };
  if (character === "w") return { run: () => drafts.edit(""), opensField: true };
  return press($({ x: "reject", p: "play", m: "sound", l: "loop" }[character]));
}

function searchBox() {
  $("query").focus();
  $("query").select();
  return $("query");
}

function type(text) {
  const field = current ? drafts.beginTyping() : searchBox();
  field.setRangeText(text, field.selectionStart, field.selectionEnd, "end");
  field.dispatchEvent(new Event("input"));
}

function wait(typed, command) {
  command.button?.classList.add("pressed");
  waiting = { typed, command, timer: setTimeout(() => stopWaiting().command.run(), ALONE_MS) };
}

function stopWaiting() {
  const was = waiting;
  waiting = null;
  clearTimeout(was?.timer);
  was?.command.button?.classList.remove("pressed");
  return was;
}

function onCharacter(event) {
  const key = event.getModifierState("CapsLock") ? event.key.toLowerCase() : event.key;
  if (key === " ") return; // it presses a button, or scrolls
  event.preventDefault();
  if (event.repeat) return; // a key that is held decides one scene
  const command = commandOf(key);
  if (key === "/" && !current) searchBox();
  else if (command) wait(event.key, command);
  else type(event.key);
}

const OTHER_KEYS = {
  ArrowDown: () => moveFocus(1),
  ArrowUp: () => moveFocus(-1),
  ArrowLeft: () => $("previous").click(),
  ArrowRight: () => $("skip").click(),
  Escape: () => $("close").click(),
};
const FIELD_KEYS = { Enter: () => $("writing").requestSubmit(), Escape: () => $("title").focus() };

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || MODIFIERS.includes(event.key)) return;
  const isCharacter = [...event.key].length === 1;
  if (waiting) {
    if (event.repeat) return event.preventDefault();
    const { typed, command } = stopWaiting();
    // A capital after E or W starts the caption that the field was opened for.
    if (isCharacter && !(command.opensField && /\p{Lu}/u.test(event.key))) return event.preventDefault(), type(typed + event.key);
    if (event.key === "Dead") return type(typed); // an accent's first half
    if (event.key !== "Backspace") command.run();
  }
  const target = document.activeElement;
  if (target.matches("select, input:not([type=range])") || (target === $("position") && event.key.startsWith("Arrow"))) return;
  if (isCharacter && target !== $("text")) return onCharacter(event);
  const action = target === $("text") ? FIELD_KEYS[event.key] : !$("scene").hidden && (current || event.key === "Escape") && OTHER_KEYS[event.key];
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || event.key.startsWith("Arrow")) action();
});
addEventListener("switched", stopWaiting); // a key is meant for the scene that was shown when it was pressed
