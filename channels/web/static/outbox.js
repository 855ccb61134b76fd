// Messages that the gateway has yet to store. Each keeps its id, so sending it again is harmless.

import { backoff, post } from "./api.js";

const SAVED = "turngate-outbox";

export class Outbox {
  #queue = JSON.parse(sessionStorage.getItem(SAVED) ?? "[]");
  #onChange;
  #onRefusal;

  constructor(onChange, onRefusal) {
    this.#onChange = onChange;
    this.#onRefusal = onRefusal;
    this.#drain();
  }

  add(text) {
    this.#queue.push({ id: crypto.randomUUID(), text });
    if (this.#queue.length === 1) this.#drain();
    else this.#changed();
  }

  async #drain() {
    for (let failures = 0; this.#queue.length; ) {
      if (!failures) this.#changed();
      const [message] = this.#queue;
      try {
        await post("messages", message);
      } catch (error) {
        if (!error.final) {
          this.#changed(error.message);
          await backoff(failures++);
          continue;
        }
        this.#onRefusal(message.text, error.message);
      }
      this.#queue.shift();
      failures = 0;
    }
    this.#changed();
  }

  #changed(problem = "") {
    this.#onChange(this.#queue, problem);
    try {
      sessionStorage.setItem(SAVED, JSON.stringify(this.#queue));
    } catch (error) {
      console.warn("Unsent messages will not outlast a reload:", error);
    }
  }
}
