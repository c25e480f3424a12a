// Plays one scene: from its own file if the browser can, and else from a preview.
// A video element cannot be stopped on a frame, so it is covered, and only the scene's frames are copied to a canvas.

import { urlOf } from "./api.js";
import { $ } from "./page.js";
import { store, stored } from "./storage.js";

const PLAYABLE = /\.(mp4|m4v|mov|webm)$/i;
const MARGIN = 0.015; // seconds; seeks stay so far inside the scene, whose times are rounded
const AHEAD = 0.07; // seconds by which a playing video's picture may be ahead of its clock
const LONGEST_SIDE = 1280; // pixels of the canvas
const [video, canvas] = [$("player"), $("frames")];
const isCalm = matchMedia("(prefers-reduced-motion: reduce)").matches;
let scene = null;
let isPreview = false;
let isPlaying = false; // or about to, when it has loaded
let isAtEnd = false;

const start = () => (isPreview ? 0 : (scene.start ?? 0));
const end = () => Math.min(isPreview ? Infinity : (scene.end ?? Infinity), video.duration);
const isLooping = () => stored("loop") === "true";

// `state` is loading, ready or failed.
function showState(state, note = "") {
  $("screen").dataset.state = state;
  $("note").textContent = state === "loading" ? "Loading…" : note;
  $("play").disabled = $("position").disabled = state === "failed";
}

function load(preview) {
  isPreview = preview;
  showState("loading");
  video.src = urlOf(`scenes/${scene.id}/${preview ? "preview" : "video"}`);
}

export function play(next) {
  stop();
  scene = next;
  setPlaying(!isCalm && !scene.unavailable);
  if (scene.unavailable) return showState("failed", `${scene.unavailable} Put it back, or update the project with “lstm-ls run”.`);
  $("poster").src = urlOf(`scenes/${scene.id}/picture`);
  load(!PLAYABLE.test(scene.video));
}

export function stop() {
  [scene, isAtEnd, $("position").value, $("poster").hidden, canvas.hidden] = [null, false, 0, true, true];
  for (const one of [video, $("poster")]) one.removeAttribute("src");
  video.load();
}

// So that it is ready when its turn comes.
export function prepare(next) {
  if (next.unavailable || (!isPreview && PLAYABLE.test(next.video))) return;
  fetch(urlOf(`scenes/${next.id}/preview`)).then((one) => one.blob()).catch(() => {});
}

function fallBack() {
  if (scene && !isPreview) load(true);
  else if (scene) (showState("failed", "This scene cannot be played."), setPlaying(false));
}

function setPlaying(wanted) {
  isPlaying = wanted;
  $("play").firstChild.textContent = isPlaying ? "Pause" : "Play";
  if (!isPlaying) video.pause();
  else if (isAtEnd) seek(0);
  else if (video.readyState && !video.seeking) video.play().catch(() => {}); // another scene came first
}

// `share` of the scene, from 0 to 1. It plays on from there, if it was playing, when the seek is done.
function seek(share) {
  const margin = Math.min(MARGIN, (end() - start()) / 2);
  isAtEnd = share >= 1;
  $("position").value = share;
  video.pause();
  video.currentTime = start() + margin + share * (end() - start() - 2 * margin);
}

function finish() {
  if (isLooping()) return seek(0);
  setPlaying(false);
  seek(1);
}

function draw() {
  const scale = Math.min(1, LONGEST_SIDE / Math.max(video.videoWidth, video.videoHeight));
  const [width, height] = [video.videoWidth, video.videoHeight].map((side) => Math.round(side * scale));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  canvas.getContext("2d").drawImage(video, 0, 0, width, height);
  canvas.hidden = false;
}

function follow() {
  requestAnimationFrame(follow);
  if (!scene || video.paused || video.seeking || video.readyState < video.HAVE_CURRENT_DATA) return;
  if (video.currentTime >= end() - AHEAD) return finish();
  draw();
  $("position").value = (video.currentTime - start()) / (end() - start());
}

const showLoop = () => $("loop").setAttribute("aria-pressed", isLooping());

addEventListener("reconnected", () => scene && play(scene)); // with the new token
video.onerror = fallBack;
// With a codec that it lacks, a browser plays the sound alone.
video.onloadedmetadata = () => (video.videoWidth ? seek(0) : fallBack());
video.onseeked = () => {
  if (!scene || video.seeking) return;
  draw();
  showState("ready");
  if (isPlaying) video.play().catch(() => {});
};
video.onwaiting = () => scene && showState("loading");
video.onplaying = () => showState("ready");
video.onended = () => isPlaying && finish();
$("poster").onload = () => ($("poster").hidden = false);
// Nothing would stop it at the scene's end: a hidden page gets no animation frames.
document.addEventListener("visibilitychange", () => document.hidden && setPlaying(false));
$("play").onclick = () => setPlaying(!isPlaying);
$("screen").onclick = () => $("play").click();
$("sound").onclick = () => $("sound").setAttribute("aria-pressed", !(video.muted = !video.muted));
$("loop").onclick = () => {
  store("loop", String(!isLooping()));
  showLoop();
  if (isLooping() && isAtEnd) setPlaying(true);
};
$("position").oninput = () => {
  setPlaying(false);
  if (video.readyState) seek($("position").valueAsNumber);
};
showLoop();
follow();
