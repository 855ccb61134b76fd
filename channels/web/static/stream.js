// Follows the log, and resumes from the last seq whenever the connection drops.

import { backoff, call } from "./api.js";

const SILENCE_MS = 35_000; // three missed heartbeats

export class Stream {
  #after = null;
  #pages = 1;
  #connection = new AbortController();

  async run(onFrame, onDrop) {
    // A browser gives all tabs six connections to one host, so a hidden tab gives up its own.
    document.addEventListener("visibilitychange", () => document.hidden && this.#connection.abort());
    for (let failures = 0; ; failures++) {
      await visible();
      this.#connection = new AbortController();
      try {
        for await (const frame of this.#frames()) {
          onFrame(frame);
          this.#after = frame.seq ?? this.#after;
          if (frame.type === "CaughtUp") failures = 0;
        }
      } catch (error) {
        console.debug("The stream ended:", error);
      }
      const onPurpose = this.#connection.signal.reason?.name === "AbortError";
      this.#connection.abort();
      if (!onPurpose) {
        onDrop();
        await backoff(failures);
      }
    }
  }

  /** Begin again, with twice as much history. */
  reachBack() {
    this.#after = null;
    this.#pages *= 2;
    this.#connection.abort();
  }

  async *#frames() {
    const connection = this.#connection;
    const unlessSilent = (promise) => {
      const timer = setTimeout(() => connection.abort(new Error("No heartbeat")), SILENCE_MS);
      return promise.finally(() => clearTimeout(timer));
    };
    const query = `pages=${this.#pages}${this.#after === null ? "" : `&after=${this.#after}`}`;
    const response = await unlessSilent(call(`stream?${query}`, { signal: connection.signal }));
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = ""; ; ) {
      const { done, value } = await unlessSilent(reader.read());
      if (done || connection.signal.aborted) return;
      const lines = value.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop();
      yield* lines.filter(Boolean).map((line) => JSON.parse(line));
    }
  }
}

async function visible() {
  while (document.hidden) {
    await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
  }
}
