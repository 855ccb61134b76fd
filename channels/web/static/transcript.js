// Draws the frames of the stream, and the messages that are still on their way.

import { byId, element, render } from "./dom.js";

const log = byId("log");

export class Transcript {
  #open = new Map(); // an approval, to the rows of buttons that decide it
  #onPress;
  #onSave;

  constructor(onPress, onSave) {
    this.#onPress = onPress;
    this.#onSave = onSave;
  }

  draw(frame) {
    switch (frame.type) {
      case "Clear":
        log.setAttribute("aria-busy", "true"); // or a screen reader would read out the whole past
        log.replaceChildren();
        this.#open.clear();
        byId("earlier").hidden = !frame.earlier;
        preview();
        break;
      case "Said":
        log.append(said(frame.text));
        break;
      case "Entry":
        if (frame.ends_draft) preview();
        if (frame.shown?.settles) this.#settle(frame.shown);
        else if (frame.shown) this.#add(frame.shown);
        break;
      case "Preview":
        preview(frame);
        break;
      case "CaughtUp":
        log.setAttribute("aria-busy", "false");
        byId("stop").hidden = !frame.working;
        setText("doing", this.#open.size ? "Waiting for your decision" : frame.working ? "Working…" : "");
    }
  }

  #add({ document: passages, brief, file, buttons, opens }) {
    const body = render(file && brief.length ? brief : passages);
    const message = entry(buttons.length ? "card" : "", "Agent", body);
    if (file) message.append(this.#download(file));
    if (buttons.length) {
      const row = element("div", { className: "buttons" }, buttons.map((one) => this.#button(one)));
      this.#open.set(opens, [...(this.#open.get(opens) ?? []), row]);
      message.append(row);
    }
    log.append(message);
  }

  #button({ label, id, style }) {
    // The second half of a double click could land on the next card, which nobody has read yet.
    const onclick = (click) => click.detail < 2 && this.#onPress(id);
    return element("button", { className: style, onclick }, [label]);
  }

  #download(file) {
    const onclick = () => this.#onSave(file);
    return element("button", { className: "file", onclick }, [`Download ${file.name}`]);
  }

  #settle({ document: passages, settles }) {
    for (const row of this.#open.get(settles) ?? []) {
      if (row.contains(document.activeElement)) focusComposer();
      row.replaceWith(element("div", { className: "outcome" }, [render(passages)]));
    }
    this.#open.delete(settles);
  }
}

export function showPending(messages, problem) {
  const note = problem ? `Not sent yet. ${problem} Trying again…` : "Sending…";
  const below = messages.length ? [element("p", { className: "note" }, [note])] : [];
  byId("pending").replaceChildren(...messages.map(({ text }) => said(text)), ...below);
}

/** Not on a touch screen, where the keyboard would cover the answer. */
export function focusComposer() {
  if (!matchMedia("(pointer: coarse)").matches) byId("text").focus();
}

/** A screen reader repeats a status each time that it is set, changed or not. */
export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

function preview({ document: passages = [], thinking = "" } = {}) {
  byId("draft").replaceChildren(...(passages.length ? [render(passages)] : []));
  setText("thinking", thinking && `Thinking: ${thinking.trim().split("\n").pop()}`);
}

function said(text) {
  return entry("said", "You", element("p", { dir: "auto" }, [text]));
}

function entry(kind, speaker, body) {
  const label = element("span", { className: "speaker" }, [`${speaker}: `]);
  return element("div", { className: `message ${kind}` }, [label, body]);
}
