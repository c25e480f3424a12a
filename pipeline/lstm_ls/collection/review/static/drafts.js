// The caption field. What is typed stays in the browser, for each scene, until the scene is decided.
// A scene has a draft for each `source`: the candidate that the text began as, or "" for the reviewer's own.

import { $, fromTemplate } from "./page.js";
import { store, stored } from "./storage.js";

const field = $("text");
let scene = null;
export let source = "";

// As [source, text], the latest last.
export const draftsOf = (id) => JSON.parse(stored(`drafts:${id}`) ?? "[]");
export const keepDrafts = (id, drafts) => store(`drafts:${id}`, drafts.length ? JSON.stringify(drafts) : null);
export const hasDraft = (id) => draftsOf(id).length > 0;

// What was typed for the decision that stands, in the form of drafts.
export const savedText = ({ kind, chosen, caption }) => (kind === "written" || kind === "corrected" ? [[chosen ?? "", caption]] : []);

const untouched = (from) => new Map(savedText(scene)).get(from) ?? from;
const isDraft = () => new Map(draftsOf(scene.id)).has(source);

export function showDrafts(of) {
  scene = of;
  select([...savedText(scene), ...draftsOf(scene.id)].at(-1)?.[0] ?? "");
}

function select(from, text = new Map(draftsOf(scene.id)).get(from) ?? untouched(from)) {
  [source, field.value] = [from, text];
  $("purpose").textContent = source ? "Your correction" : "Or write your own";
  const others = draftsOf(scene.id).filter(([one]) => one !== source);
  $("drafts").replaceChildren(...others.map(draftButton));
}

function draftButton([from, text]) {
  const item = fromTemplate("draft");
  item.querySelector("span").textContent = text;
  item.firstChild.onclick = () => edit(from);
  return item;
}

export function edit(from) {
  select(from);
  field.focus();
}

// For typing that began outside the field: it continues a draft, and is never mixed into any other text.
export function beginTyping() {
  if (!isDraft()) select("");
  field.focus();
  field.setSelectionRange(isDraft() ? field.value.length : 0, field.value.length);
  return field;
}

field.oninput = () => {
  const others = draftsOf(scene.id).filter(([one]) => one !== source);
  const isNew = field.value.trim() && field.value !== untouched(source);
  keepDrafts(scene.id, isNew ? [...others, [source, field.value]] : others);
  if (!field.value && !new Map(others).has("")) select("", ""); // what follows corrects nothing
};
