// Each request to the model: those of the open thread, or else all that this person may see.

import { h } from "./dom.js";
import { current, state } from "./state.js";

const fact = (name, value) => value && [h("dt", {}, name), h("dd", {}, value)];

const call = ({ kind, name, arguments: given, result }) =>
  h(
    "div.call",
    {},
    h("div.byline", {}, h("code", {}, name), h("small", {}, kind)),
    h("pre", {}, given),
    result !== null && [h("small", {}, "Result"), h("pre.result", {}, result)],
  );

const round = (each) =>
  h(
    "li.round",
    { key: each.number },
    h(
      "div.byline",
      {},
      h("strong", {}, `Round ${each.number}`),
      h(`span.tag.${each.state}`, {}, each.state),
      !each.place && h("small", {}, "in the background"),
      h("span.send", {}, each.cost),
    ),
    h(
      "details",
      {},
      h("summary", {}, `Tools offered: ${each.offered.length}`),
      each.offered.map((name) => [h("code", {}, name), " "]),
    ),
    each.calls.map(call),
    each.text &&
      h(
        "details",
        {},
        h("summary", {}, each.state === "failed" ? "Error" : "Answer"),
        h("pre", {}, each.text),
      ),
    h(
      "dl",
      {},
      fact("Response", each.response_id),
      fact("Continues", each.continues),
      fact("Tokens", each.tokens),
    ),
  );

export function trace() {
  const { open, root } = current();
  const rounds = state.view.rounds.filter(
    ({ place }) => !root || place === `${open.id}:${root.ts}`,
  );
  const scope = root ? "This thread" : state.view.role === "guest" ? "Your rounds" : "Your threads";
  return h(
    "aside",
    { "aria-label": "Trace" },
    h(
      "header.bar",
      {},
      h("h2", {}, "Trace"),
      h("span.muted", {}, scope, state.view.scripted && " · costs are invented"),
    ),
    h(
      "div.scroll",
      { tabindex: 0, role: "group", "aria-label": "Rounds", "data-follow": true },
      rounds.length
        ? h("ol", {}, rounds.map(round))
        : h(
            "p.muted.empty",
            {},
            "Each request to the model shows here: the tools offered, its calls, their results and the cost.",
          ),
    ),
  );
}
