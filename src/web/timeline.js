// When each node of a run worked, and for how long.
import {h} from './dom.js';
import {axisTicks, count, duration, elapsed, nodeTitle, plural} from './format.js';
import {findingBox, statusMark} from './widgets.js';

/** @param {RunNode} node */
function remarks(node) {
    return [
        node.fused_into && `fused into ${node.fused_into}`,
        (node.attempts ?? 0) > 1 && `${node.attempts} attempts`,
        node.items_failed && `${plural(node.items_failed, 'item')} failed`,
    ].filter(Boolean)
        .join(', ');
}

/** @param {number} part @param {number} whole */
function percent(part, whole) {
    return `${(100 * part / whole).toFixed(2)}%`;
}

/** @param {RunNode[]} nodes @param {(node: RunNode) => Child} [nameOf] */
export function timeline(nodes, nameOf = nodeTitle) {
    const starts = nodes.flatMap((node) => node.started_at ? Date.parse(node.started_at) : []);
    const origin = Math.min(...starts);
    const startOf = (/** @type {RunNode} */ node) => Date.parse(node.started_at ?? '9999');
    const spans = nodes.toSorted((a, b) => startOf(a) - startOf(b)).map((node) => {
        const ms = node.started_at || node.duration_ms ? elapsed(node) : null;
        return {node, ms, from: node.started_at ? Date.parse(node.started_at) - origin : 0};
    });
    const ticks = axisTicks(Math.max(0, ...spans.map(({from, ms}) => from + (ms ?? 0))), 6, true);
    const end = ticks[ticks.length - 1], areSteps = nodes.some((node) => node.kind === 'step');

    const caption = areSteps
                        ? 'Steps run side by side. A finished step’s bar is the time spent in it.'
                        : !starts.length && spans.some(({ms}) => ms) &&
                              'This run did not record when its nodes started.';

    const rows = spans.map(({node, from, ms}) => {
        const style = {left: percent(from, end), width: percent(ms ?? 0, end)};
        const name = h('span', {class: 'name', title: node.name}, nameOf(node));
        return h('tr', {'data-key': node.name, 'data-status': node.status},
                 h('th', {scope: 'row'},
                   h('div', {}, statusMark(node.status), name,
                     h('small', {title: remarks(node)}, remarks(node)))),
                 h('td', 'track', h('div', {}, ms !== null && h('span', {class: 'bar', style}))),
                 h('td', 'number', count(node.rows)), h('td', 'number', duration(ms)));
    });
    const axis = ticks.slice(0, -1).map((ms) => h('span', {}, ms ? duration(ms) : '0'));
    const head =
        h('tr', {}, h('th', {scope: 'col'}, areSteps ? 'Step' : 'Node'),
          h('th', {'scope': 'col', 'class': 'axis', 'aria-label': 'Time'}, h('div', {}, axis)),
          h('th', {scope: 'col', class: 'number'}, areSteps ? 'Items' : 'Rows'),
          h('th', {scope: 'col', class: 'number'}, 'Duration'));
    return h('table', {class: 'list timeline', style: {'--tick': percent(ticks[1], end)}},
             caption && h('caption', {}, caption), h('thead', {}, head), h('tbody', {}, rows));
}

/** The errors of a run's nodes. @param {RunNode[]} nodes */
export function nodeErrors(nodes) {
    return nodes.flatMap((node) =>
                             node.error ? findingBox(node.error, h('b', {}, nodeTitle(node))) : []);
}
