// A graph of nodes, each with its state in a run. It is one stop for Tab; the arrows move in it.
import {fill, h, patch, svg} from './dom.js';
import {duration, nodeTitle, plural, sentence} from './format.js';
import {icon} from './icons.js';
import {edgePath, layOut, NODE_HEIGHT} from './layout.js';
import {viewport} from './viewport.js';
import {statusName} from './widgets.js';

/** @typedef {import('./layout.js').Box} NodeBox */

/** @param {GraphNode} node */
function nodeWidth(node) {
    return Math.min(260, Math.max(150, 50 + Math.ceil(nodeTitle(node).length * 7.2)));
}

/** @param {GraphNode} node @param {RunNode} [state] */
function nodeCaption(node, state) {
    if (!state) return [sentence(node.kind), node.connector].filter(Boolean).join(' · ');
    if (state.status !== 'success' && !state.rows) return statusName(state.status);
    if (node.kind === 'check' && state.status === 'success') return 'Passed';
    if (state.rows === null) return state.fused_into ? 'Fused' : duration(state.duration_ms);
    return plural(state.rows, node.kind === 'step' ? 'item' : 'row');
}

/** A node with all that is above and below it. @param {GraphNode[]} nodes @param {string} name */
export function lineage(nodes, name) {
    const parents = new Map(nodes.map((node) => [node.name, node.after]));
    const above = new Set([name]), below = new Set([name]);
    for (const each of above) parents.get(each)?.forEach((parent) => above.add(parent));
    for (const each of below) {
        for (const node of nodes)
            if (node.after.includes(each)) below.add(node.name);
    }
    return new Set([...above, ...below]);
}

/**
 * The node that an arrow key leads to. @param {ReturnType<layOut>} layout
 * @param {NodeBox} from @param {string} key @returns {NodeBox|undefined}
 */
function neighbour({boxes, edges}, from, key) {
    const column = boxes.filter((box) => box.column === from.column);
    /** @type {Record<string, NodeBox[]>} */
    const candidates = {
        ArrowLeft: edges.filter((edge) => edge.to === from).map((edge) => edge.from),
        ArrowRight: edges.filter((edge) => edge.from === from).map((edge) => edge.to),
        ArrowUp: column.filter((box) => box.y < from.y),
        ArrowDown: column.filter((box) => box.y > from.y),
    };
    const distance = (/** @type {NodeBox} */ box) =>
        Math.abs(box.y - from.y) + Math.abs(box.x - from.x);
    return candidates[key]?.sort((a, b) => distance(a) - distance(b))[0];
}

/** @param {(name: string) => void} [onChoose] */
export function graphView(onChoose) {
    let layout = layOut([], nodeWidth), shape = '', chosen = '', tabStop = '';
    /** @type {Map<string, RunNode>} */
    let states = new Map();
    /** @type {Set<string>|null} */
    let related = null;
    const lines = svg('svg', {'class': 'edges', 'aria-hidden': true}), buttons = h('div');
    const drawing =
        h('div', {'class': 'drawing', 'role': 'group', 'aria-label': 'Graph'}, lines, buttons);
    const port = viewport(drawing, revealWhatMatters);
    const nameOf = (/** @type {NodeBox} */ box) => box.node?.name ?? '';
    const boxOf = (/** @type {string} */ name) => layout.boxes.find((b) => nameOf(b) === name);

    /** @param {NodeBox} box */
    function nodeButton({node, x, y, width}) {
        if (!node) return null;
        const state = states.get(node.name), caption = nodeCaption(node, state);
        const status = state ? statusName(state.status) : '';
        const attributes = {
            'type': 'button',
            'class': related && !related.has(node.name) ? 'node faded' : 'node',
            'data-key': node.name,
            'data-status': state?.status,
            'title': node.name,
            'aria-label': [...new Set([nodeTitle(node), node.kind, status, caption])].join(', '),
            'aria-pressed': node.name === chosen,
            'tabindex': node.name === tabStop ? 0 : -1,
            'style': {left: `${x}px`, top: `${y - NODE_HEIGHT / 2}px`, width: `${width}px`},
            'onclick': () => (onChoose ?? choose)(node.name === chosen ? '' : node.name),
        };
        return h('button', attributes, icon(node.kind), h('span', 'name', nodeTitle(node)),
                 h('span', 'caption', state && icon(state.status), caption));
    }

    function draw() {
        if (!boxOf(tabStop)) tabStop = layout.boxes.length ? nameOf(layout.boxes[0]) : '';
        patch(buttons, layout.boxes.map(nodeButton));
        layout.edges.forEach(({from, to}, i) => {
            const isRelated = related?.has(nameOf(from)) && related.has(nameOf(to));
            lines.children[i].setAttribute('class', related ? isRelated ? 'lit' : 'faded' : '');
        });
    }

    /** @param {string} name '' for none */
    function choose(name) {
        chosen = boxOf(name) ? name : '';
        tabStop = chosen || tabStop;
        related = chosen ? lineage(layout.boxes.flatMap((box) => box.node ?? []), chosen) : null;
        draw();
    }

    /** @param {NodeBox} [box] */
    function reveal(box) {
        if (box) port.centre(box.x + box.width / 2, box.y);
    }

    function revealWhatMatters() {
        const failed = layout.boxes.find((box) => states.get(nameOf(box))?.status === 'failed');
        reveal(boxOf(chosen) ?? failed ?? layout.boxes.toSorted((a, b) => a.x - b.x)[0]);
    }

    function focus() {
        draw();
        /** @type {HTMLElement|null} */ (buttons.querySelector('[tabindex="0"]'))?.focus();
    }

    buttons.onkeydown = (event) => {
        const from = boxOf(/** @type {HTMLElement} */ (event.target).dataset.key ?? '');
        if (!from || !event.key.startsWith('Arrow') || event.altKey) return;
        event.preventDefault();
        tabStop = nameOf(neighbour(layout, from, event.key) ?? from);
        focus();
    };

    return {
        element: port.element,
        choose,
        focus,
        revealWhatMatters,
        /** @param {GraphNode[]} nodes @param {RunNode[]} [ofRun] */
        show(nodes, ofRun = []) {
            states = new Map(ofRun.map((state) => [state.name, state]));
            const newShape =
                JSON.stringify(nodes.map((node) => [node.name, node.kind, node.after]));
            if (newShape !== shape) {
                shape = newShape;
                layout = layOut(nodes, nodeWidth);
                fill(lines, layout.edges.map((edge) => svg('path', {d: edgePath(edge)})));
                port.resize(layout);
            }
            choose(chosen);
        },
    };
}
