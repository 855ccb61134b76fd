// Keeps the newest message in sight, unless the reader has scrolled away from it.

import { byId } from "./dom.js";

const NEAR_END_PX = 24;

const scroller = byId("scroller");
let pinned = true;
let lastTop = 0;

export function toEnd() {
  pinned = true;
  scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
}

/** Returns a function that comes back to this place after more has been added above it. */
export function bookmark() {
  const fromEnd = scroller.scrollHeight - scroller.scrollTop;
  return () => {
    pinned = false;
    scroller.scrollTop = scroller.scrollHeight - fromEnd;
  };
}

scroller.addEventListener("scroll", () => {
  const { scrollTop, scrollHeight, clientHeight } = scroller;
  if (scrollHeight - scrollTop - clientHeight < NEAR_END_PX) pinned = true;
  else if (scrollTop < lastTop) pinned = false;
  lastTop = scrollTop;
});

const observer = new ResizeObserver(() => pinned && toEnd());
observer.observe(scroller);
observer.observe(byId("content"));
