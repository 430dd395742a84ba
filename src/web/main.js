// The frame around every page: the navigation, and the states of being signed out or cut off.
import {get, session} from './api.js';
import {connectorPage, connectorsPage} from './connector_pages.js';
import {button} from './controls.js';
import {ask} from './dialog.js';
import {fill, h} from './dom.js';
import {graphPage} from './graph_page.js';
import {icon} from './icons.js';
import {jobPage} from './job_page.js';
import {jobsPage} from './jobs_page.js';
import {announce, noticeRegions} from './notices.js';
import {overviewPage} from './overview_page.js';
import {router} from './router.js';
import {runPage} from './run_page.js';
import {runsPage} from './runs_page.js';
import {signInPage, takeTokenFromAddress} from './sign_in.js';
import {keysUnder, recall, remember} from './storage.js';
import {DRAFT_PREFIX, taskPage} from './task_page.js';
import {tasksPage} from './tasks_page.js';
import {themeSwitch} from './theme.js';
import {watermarksPage} from './watermarks_page.js';
import {iconButton} from './widgets.js';

/** @type {Record<string, Page>} */
const PAGES = {
    '': overviewPage,
    'graph': graphPage,
    'runs': runsPage,
    'runs/:name': runPage,
    'tasks': tasksPage,
    'tasks/:name': taskPage,
    'new-task': taskPage,
    'jobs': jobsPage,
    'jobs/:name': jobPage,
    'new-job': jobPage,
    'connectors': connectorsPage,
    'connectors/:name': connectorPage,
    'new-connector': connectorPage,
    'watermarks': watermarksPage,
};

const links = ['Overview', 'Graph', 'Runs', 'Tasks', 'Jobs', 'Connectors', 'Watermarks'].map(
    (title, i) => h('a', {href: `#/${i ? title.toLowerCase() : ''}`}, title));
const main = h('main'), banner = h('div', {role: 'alert'}), projectName = h('span', 'project');
const skip =
    button('Skip to the content', () => main.querySelector('h1')?.focus(), {style: 'skip'});
const app = h('div', {}, skip,
              h('header', 'top', h('span', 'brand', icon('logo'), 'pz', projectName),
                h('nav', {'aria-label': 'Main'}, links),
                h('div', 'actions', themeSwitch(), iconButton('leave', 'Sign out', askToSignOut))),
              banner, main);
const gate = h('dialog', {'class': 'gate', 'aria-label': 'Sign in', 'closedby': 'none'});
const pages = router(main, PAGES, markSection);

/** @param {string} route */
function markSection(route) {
    const section = route.split('/')[0].replace(/^new-(.*)/, '$1s');
    for (const link of links) link.ariaCurrent = link.hash === `#/${section}` ? 'page' : null;
}

/** The page and its dialogs stay behind it, as they are. @param {boolean} wasRefused */
function showSignIn(wasRefused) {
    if (gate.open) return;
    fill(gate, signInPage(wasRefused, signIn));
    gate.showModal();
}

/** @param {string} token */
function signIn(token) {
    remember('token', token);
    gate.close();
    fill(gate);
    session.dispatchEvent(new Event('signed-in'));
    if (pages.isShowing()) return;
    pages.follow();
    get('project').then(({name}) => fill(projectName, name), () => fill(projectName));
}

async function askToSignOut() {
    const names =
        keysUnder(DRAFT_PREFIX).map((key) => key.slice(DRAFT_PREFIX.length) || 'a new task');
    const warning = h('p', {}, `The unsaved text of ${names.join(', ')} will be lost.`);
    const choice = {action: 'Sign out', style: 'danger'};
    if (!names.length || await ask('Sign out without saving?', warning, choice)) signOut();
}

/** Drafts go too, as they may hold secrets. */
function signOut() {
    for (const key of ['token', ...keysUnder(DRAFT_PREFIX)]) remember(key, null);
    pages.stop();
    document.title = 'pz';
    fill(projectName);
    showSignIn(false);
}

function followAddress() {
    const given = takeTokenFromAddress(), token = given ?? recall('token');
    if (given) pages.stop();
    if (!token) showSignIn(pages.isShowing());
    else if (pages.isShowing()) pages.follow();
    else signIn(token);
}

/** Signing in or out in one tab does so in all. @param {StorageEvent} event */
function followOtherTab({key}) {
    if (key !== 'pz.token') return;
    if (recall('token')) signIn(recall('token'));
    else signOut();
}

gate.addEventListener('cancel', (event) => event.preventDefault());
session.addEventListener('refused', () => showSignIn(true));
session.addEventListener('away', () => {
    fill(banner, h('p', 'banner', icon('running'),
                   'The server does not answer. This page will go on when it is back.'));
});
session.addEventListener('back', () => {
    fill(banner);
    announce('The server is back');
});
addEventListener('hashchange', followAddress);
addEventListener('storage', followOtherTab);
fill(document.body, app, gate, noticeRegions);
followAddress();
