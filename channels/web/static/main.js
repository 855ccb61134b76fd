// Logs in, and wires the parts of the page together.

import { download, loggedIn, logIn, post } from "./api.js";
import { byId } from "./dom.js";
import { Outbox } from "./outbox.js";
import { bookmark, toEnd } from "./scroll.js";
import { Stream } from "./stream.js";
import { focusComposer, setText, showPending, Transcript } from "./transcript.js";

const IME_KEY_CODE = 229; // Safari ends a composition before it reports the Enter that ended it

const box = byId("text");

async function redeemLink() {
  const code = location.hash.slice(1);
  if (!code) return;
  history.replaceState(null, "", location.pathname);
  await logIn(code).catch((error) => setText("refusal", error.message));
}

function follow() {
  const [stream, transcript] = [new Stream(), new Transcript(press, save)];
  let restoreScroll = null;
  byId("earlier").onclick = () => {
    restoreScroll = bookmark();
    stream.reachBack();
  };
  const onFrame = (frame) => {
    transcript.draw(frame);
    if (frame.type !== "CaughtUp") return;
    setText("connection", "");
    restoreScroll?.();
    restoreScroll = null;
  };
  stream.run(onFrame, () => setText("connection", "Reconnecting…"));
}

async function press(button) {
  setText("feedback", "");
  try {
    setText("feedback", (await post("presses", { button })).told);
  } catch (error) {
    setText("feedback", `${error.message} Press again if the card stays open.`);
  }
}

async function save(file) {
  setText("feedback", "");
  await download(file).catch((error) => setText("feedback", `Not downloaded. ${error.message}`));
}

function compose() {
  const outbox = new Outbox(showPending, (text, reason) => {
    fill([text, box.value].filter(Boolean).join("\n"));
    setText("feedback", `Not sent. ${reason}`);
  });
  const send = (text) => {
    setText("feedback", "");
    outbox.add(text);
    focusComposer();
    toEnd();
  };
  byId("composer").onsubmit = (event) => {
    event.preventDefault();
    if (!box.value.trim()) return;
    send(box.value);
    fill("");
  };
  box.oninput = fitBox;
  box.onkeydown = (key) => {
    if (key.key !== "Enter" || key.shiftKey || key.isComposing || key.keyCode === IME_KEY_CODE) return;
    key.preventDefault();
    box.form.requestSubmit();
  };
  byId("stop").onclick = () => send("/stop");
  for (const button of document.querySelectorAll(".suggestions button")) {
    button.onclick = () => send(button.textContent);
  }
  focusComposer();
}

function fill(text) {
  box.value = text;
  fitBox();
}

function fitBox() {
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;
}

addEventListener("hashchange", () => location.reload()); // a link pasted into this very tab
await redeemLink();
byId(loggedIn() ? "chat" : "logged-out").hidden = false;
if (loggedIn()) {
  follow();
  compose();
}
