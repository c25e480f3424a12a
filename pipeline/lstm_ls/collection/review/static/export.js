// The form that exports what is listed. The server does that in the background, and reports in its state.

import { filters } from "./address.js";
import { SEARCH_TIMEOUT_MS, api, refreshState } from "./api.js";
import { $, counted, reporting, warn } from "./page.js";

const CLIP_FORMATS = ["txt", "jsonl"];
const form = $("exporting");
const fields = form.elements;
let listed = { count: 0, good: 0 };
let isRunning = false;

function update() {
  const hasWeak = listed.good < listed.count;
  $("weak-option").hidden = fields.weak.disabled = !hasWeak;
  $("clip-options").hidden = $("clip-options").disabled = !CLIP_FORMATS.includes(fields.format.value);
  const count = Math.min(hasWeak && fields.weak.checked ? listed.count : listed.good, fields.top.valueAsNumber || Infinity);
  const mayLeaveOut = fields.seconds.value || form.querySelector("[name=skip]:checked");
  $("send").textContent = `Export ${mayLeaveOut ? "up to " : ""}${counted(count, "scene")}`;
  $("send").disabled = isRunning || count < 1;
}

function showStatus({ stage, text }) {
  isRunning = stage === "running";
  if ($("exported").textContent !== text) $("exported").textContent = text;
  $("exported").dataset.stage = stage;
  update();
}

const send = reporting(async () => {
  const given = new FormData(form);
  const options = Object.fromEntries([...given].filter(([, value]) => value));
  warn("");
  showStatus(await api("export", { ...options, skip: given.getAll("skip"), filters: filters() }, SEARCH_TIMEOUT_MS));
  await refreshState(); // so that no older answer hides it
});

addEventListener("listed", ({ detail }) => ((listed = detail), update()));
addEventListener("state", ({ detail }) => showStatus(detail.export));
form.oninput = update;
form.onsubmit = (event) => (event.preventDefault(), send());
