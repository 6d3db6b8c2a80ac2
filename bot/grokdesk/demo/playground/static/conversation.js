// The middle of the page: a channel, a thread or App Home.

import { blocks } from "./blocks.js";
import { actWithFiles, attached, composer, dropZone } from "./composer.js";
import { h } from "./dom.js";
import { act, current, go, state } from "./state.js";
import { posted } from "./time.js";

const EMOJI = { eyes: "👀", hourglass_flowing_sand: "⏳", white_check_mark: "✅" };
const MARKS = { complete: "✓", error: "✗" };

const fileSize = (bytes) =>
  bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;

export function home() {
  return h(
    "main",
    {},
    h(
      "header.bar",
      {},
      h("h2", { tabindex: -1 }, "App Home"),
      h("span.muted.roomy", {}, "Switches here never reach your manifest file"),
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
      h("h2", { tabindex: -1 }, root ? root.title || "Thread" : open.name),
    ),
    h(
      "div.scroll",
      {
        key: `${state.view.role} ${open.id} ${root?.ts}`,
        role: "log",
        "aria-label": "Messages",
        tabindex: 0,
        "data-follow": shown.length > 0,
      },
      shown.map((each) => message(each, open, !root)),
      !shown.length && welcome(),
    ),
    h(
      "div.next",
      {},
      root
        ? sequel(root, here)
        : shown.length > 0 && state.view.stories.map((story) => chip(story)),
    ),
    composer(),
  );
}

const suggest = (prompt) => () => actWithFiles("suggest", { id: prompt.id });
const chip = (prompt) =>
  h("button.chip", { title: prompt.text, onclick: suggest(prompt) }, prompt.text);

function welcome() {
  const card = (story) =>
    h(
      "button.story",
      { onclick: suggest(story) },
      h(story.text.startsWith("/") ? "strong" : "strong.sentence", {}, story.text),
      h(
        "small",
        {},
        story.title,
        story.files.map((name) => ` · attaches ${attached().join(", ") || name}`),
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
      state.view.role === "guest" && " Guests get answers, but no actions.",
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
  const { people, role } = state.view;
  const approver = ([other, { name, waiting }]) =>
    other !== role &&
    waiting > 0 &&
    h(
      "button.chip",
      { onclick: () => go({ role: other, conversation: people[other].dm }) },
      `See what waits for ${name}`,
    );
  return [
    role !== "guest" && Object.entries(people).map(approver),
    root.next && [h("span.muted", {}, "Follow up"), chip(root.next)],
    root.in_dm &&
      h(
        "button.chip",
        { onclick: () => go({ conversation: people[role].dm }) },
        "Open your direct messages",
      ),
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
  const file = ({ id, name, size, is_picture, alt_txt, transcript }) => [
    is_picture && h("img.picture", { src: `files/${id}`, alt: alt_txt || name }),
    h(
      "a.file",
      { href: `files/${id}`, download: name },
      `↓ ${name}`,
      h("small", {}, fileSize(size)),
    ),
    transcript && h("div.context", {}, `Transcript: “${transcript}”`),
  ];
  return h(
    shown.private ? "article.private" : "article",
    { key: shown.ts, "aria-busy": String(shown.streaming), "data-waiting": shown.waiting },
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
        (shown.bot || shown.app) && h("span.tag", {}, shown.bot && state.view.scripted ? "scripted model" : "app"),
        h("small", {}, posted(shown.time)),
        shown.private
          ? h("small", {}, "Only visible to you")
          : h(
              "button.link.shortcut",
              { onclick: () => act("shortcut", at) },
              "Ask Grok about this",
            ),
      ),
      withReplies && shown.title && h("div.title", {}, shown.title),
      shown.tasks.map(task),
      h(
        isCard ? "div.blocks.card" : "div.blocks",
        {},
        blocks(shown.blocks, (used) => act("click", { ...at, ...used })),
      ),
      shown.files.map(file),
      shown.reactions?.map((name) =>
        h("span.reaction", { role: "img", "aria-label": name }, EMOJI[name] ?? `:${name}:`),
      ),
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
