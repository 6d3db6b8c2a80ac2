// The middle of the page: a channel, a thread or App Home.

import { blocks } from "./blocks.js";
import { composer, dropZone } from "./composer.js";
import { h } from "./dom.js";
import { act, current, go, state } from "./state.js";

const MARKS = { complete: "✓", error: "✗" };

export function home() {
  return h(
    "main",
    {},
    h(
      "header.bar",
      {},
      h("h2", { tabindex: -1 }, "App Home"),
      h("span.muted", {}, "Switches here never reach your manifest file"),
    ),
    h(
      "div.scroll.home",
      { key: "home" },
      blocks(state.view.home ?? [], (used) => act("use_home", used)),
    ),
  );
}

export function conversation() {
  const { open, root, here } = current();
  const shown = open.messages.filter((each) =>
    root ? each === root || each.thread === root.ts : !each.thread,
  );
  return h(
    "main",
    dropZone(),
    h(
      "header.bar",
      {},
      root &&
        h(
          "button.button",
          { onclick: () => go({ conversation: open.id }), "aria-label": `Back to ${open.name}` },
          `← ${open.name}`,
        ),
      h("h2", { tabindex: -1 }, root ? "Thread" : open.name),
    ),
    h(
      "div.scroll",
      {
        key: `${open.id} ${root?.ts}`,
        role: "log",
        "aria-label": "Messages",
        tabindex: 0,
        "data-follow": shown.length > 0,
      },
      shown.map((each) => message(each, open, !root)),
      !shown.length && welcome(here),
    ),
    h(
      "div.next",
      {},
      root
        ? sequel(root, here)
        : shown.length > 0 && state.view.stories.map((story) => chip(story, here)),
    ),
    composer(),
  );
}

const suggest = (prompt, here) => () => act("suggest", { ...here, id: prompt.id });
const chip = (prompt, here) =>
  h("button.chip", { title: prompt.text, onclick: suggest(prompt, here) }, prompt.text);

function welcome(here) {
  const card = (story) =>
    h(
      "button.story",
      { onclick: suggest(story, here) },
      h("strong", {}, story.text),
      h(
        "small",
        {},
        story.title,
        story.files.map((name) => ` · attaches ${name}`),
      ),
    );
  return h(
    "section.welcome",
    {},
    h("h3", {}, "Put Grok to work"),
    h(
      "p.muted",
      {},
      "This is the real bot, in a stand-in for Slack. Pick a prompt, and follow each round in the trace.",
    ),
    h("div.stories", {}, state.view.stories.map(card)),
  );
}

function sequel(root, here) {
  if (root.working) {
    return [
      h("span.muted", { role: "status" }, "Grok is working…"),
      h("button.button.danger", { onclick: () => act("stop", here) }, "Stop"),
    ];
  }
  return [
    root.next && [h("span.muted", {}, "Follow up"), chip(root.next, here)],
    root.scheduled &&
      h("button.chip", { onclick: () => act("skip_ahead") }, "Skip the clock to the next run"),
  ];
}

function message(shown, open, withReplies) {
  const at = { conversation: open.id, ts: shown.ts };
  const name = state.view.names[`@${shown.user}`];
  const replies = open.messages.filter(({ thread }) => thread === shown.ts).length;
  const isCard = shown.blocks.some(({ type }) => type === "actions");
  const task = ({ title, status }) =>
    h(
      `div.task.${status}`,
      {},
      h("span.mark", { role: "img", "aria-label": status }, MARKS[status]),
      title,
    );
  const file = ({ id, name, size }) =>
    h(
      "a.file",
      { href: `files/${id}`, download: name },
      `↓ ${name}`,
      h("small", {}, `${size.toLocaleString()} bytes`),
    );
  return h(
    shown.private ? "article.private" : "article",
    { key: shown.ts, "aria-busy": String(shown.streaming) },
    shown.bot
      ? h("img.avatar", { src: "icon.svg", alt: "" })
      : h("span.avatar", { "aria-hidden": "true" }, name[0]),
    h(
      "div.body",
      {},
      h(
        "div.byline",
        {},
        h("strong", {}, name),
        shown.bot && h("span.tag", {}, state.view.scripted ? "scripted model" : "app"),
        h("small", {}, new Date(shown.ts * 1000).toLocaleTimeString([], { timeStyle: "short" })),
        shown.private
          ? h("small", {}, "Only visible to you")
          : h(
              "button.link.shortcut",
              { onclick: () => act("shortcut", at) },
              "Ask Grok about this",
            ),
      ),
      shown.tasks.map(task),
      h(
        isCard ? "div.blocks.card" : "div.blocks",
        {},
        blocks(shown.blocks, (used) => act("click", { ...at, ...used })),
      ),
      shown.files.map(file),
      withReplies &&
        !shown.private &&
        h(
          "button.link",
          { onclick: () => go({ ...at, thread: shown.ts }) },
          ["Reply", "1 reply"][replies] ?? `${replies} replies`,
        ),
    ),
  );
}
