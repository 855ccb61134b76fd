// Builds elements. A string only ever becomes a text node, so no text can turn into markup.

const STYLES = { code: "code", bold: "strong", italic: "em", strike: "s" };
const LINKABLE = /^(https?:\/\/|mailto:)/;

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, children = []) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children) node.append(child);
  return node;
}

/** The gateway's parsed Markdown: a list of passages. */
export function render(passages) {
  return element("div", { className: "document" }, passages.map(passage));
}

function passage({ spans, kind, quoted, depth, marker, tight }) {
  const content = spans.map(span);
  const body =
    kind === "code"
      ? element("pre", {}, content)
      : element(kind === "heading" ? "h3" : "p", { dir: "auto" }, content);
  const bullet = depth ? [element("span", { className: "marker" }, [marker])] : [];
  const row = element(quoted ? "blockquote" : "div", { className: "passage" }, [...bullet, body]);
  row.classList.toggle("tight", tight);
  if (depth > 1) row.style.setProperty("--indent", depth - 1);
  return row;
}

function span({ text, url, ...styles }) {
  let node = text;
  for (const [style, tag] of Object.entries(STYLES)) {
    if (styles[style]) node = element(tag, {}, [node]);
  }
  if (!LINKABLE.test(url)) return node;
  return element("a", { href: url, title: url, target: "_blank", rel: "noopener noreferrer" }, [node]);
}
