// The node that is chosen in the graph: what it is, how it did, its SQL and its data.
import {path} from './address.js';
import {get} from './api.js';
import {button, errorState, tabs} from './controls.js';
import {fill, h, patch} from './dom.js';
import {count, duration, nodeTitle, sentence} from './format.js';
import {previewGrid} from './grid.js';
import {highlight, SQL} from './highlight.js';
import {icon} from './icons.js';
import {isActive} from './live_run.js';
import {latestOnly} from './timing.js';
import {facts, findingBox, iconButton, loadingState, statusBadge} from './widgets.js';

/** @param {GraphNode} node @param {RunNode} [state] */
function details(node, state) {
    return facts({
        'Kind': sentence(node.kind),
        'Node': node.kind === 'source' && node.name,
        'Entity': node.label,
        'Connector': node.connector,
        'File': node.file && h('code', {}, node.file),
        'After': node.after.join(', '),
        'Rows': state && count(state.rows),
        'Duration': state && duration(state.duration_ms),
        'Fused into': state?.fused_into,
    });
}

/**
 * A sample computed now, or what a run has staged.
 * @param {GraphNode} node @param {AbortSignal} signal
 */
function dataPanel(node, signal) {
    const rows = h('div'), choices = h('div', 'actions toolbar');
    /** @type {number|null} */
    let from = null;
    /** @returns {Promise<void>} */
    const load = latestOnly(0, signal, async (asking) => {
        fill(rows, loadingState());
        const shown = await get(path(['project', 'preview'], {node: node.name, run: from}), asking)
                          .then(previewGrid, (error) => errorState(error, load));
        if (!asking.aborted) fill(rows, shown);
    });
    /** @param {number|null} staged the run that has its rows */
    function offer(staged) {
        const choice = (/** @type {string} */ text, /** @type {number|null} */ run) => {
            const onclick = () => {
                from = run;
                offer(staged);
                load();
            };
            return h(
                'button',
                {'type': 'button', 'class': 'small quiet', 'aria-pressed': from === run, onclick},
                text);
        };
        patch(choices, staged !== null &&
                           [choice('A sample now', null), choice(`From run #${staged}`, staged)]);
    }
    return {offer, open: () => (load(), [choices, rows])};
}

/**
 * @param {GraphNode} node @param {AbortSignal} signal
 * @param {{onRun: () => unknown, onNarrow: () => void, onClose: () => void}} actions
 */
export function nodePanel(node, signal, {onRun, onNarrow, onClose}) {
    const status = h('span'), error = h('div', 'inset'), about = h('div'), {sql} = node;
    const data = dataPanel(node, signal), hasRows = ['source', 'pipeline'].includes(node.kind);
    const panels = {
        ...sql && {SQL: () => h('pre', {class: 'sql', tabindex: 0}, highlight(sql, SQL))},
        Details: () => about,
        ...hasRows && {Data: data.open},
    };
    const actions = h('div', 'actions', button('Only its flow', onNarrow, {style: 'small'}),
                      button('Run its flow', onRun, {symbol: 'play', style: 'small'}),
                      iconButton('close', 'Close the node', onClose));
    const element =
        h('section', {'class': 'card node-panel', 'aria-label': 'Node'},
          h('header', {}, h('h2', 'subject', icon(node.kind), nodeTitle(node)), status, actions),
          error, tabs(panels, null));
    /** @param {RunDetail|null} run */
    function show(run) {
        const state = run?.nodes.find(({name}) => name === node.name);
        patch(status, state && statusBadge(state.status));
        patch(error, state?.error && findingBox(state.error));
        patch(about, details(node, state));
        const isStaged = run && !isActive(run) && state?.status === 'success' && !state.fused_into;
        data.offer(isStaged ? run.id : null);
    }
    return {element, show};
}
