// browser.js FILE[#LINK] STEP...: opens a page in headless Chromium, and takes the steps in turn.
//
//   key:KEY        presses it: key:j, key:Enter
//   type:TEXT      types into what has the focus
//   click:SELECTOR clicks the middle of the first such element that is shown
//   go:LINK        opens the page anew at #LINK
//   dark, light    sets the system's colour scheme
//   no-script      opens the page anew without its scripts
//   size:WxH       resizes the window
//   shot:FILE.png  saves a screenshot
//   cpu            prints the seconds that the page's main thread has worked
//   EXPRESSION     prints its value on a line. text(SELECTOR) is that of all that is shown.
//
// It fails on any error in the page, a breach of its policy, or a request for another file.
'use strict';

const { spawn } = require('child_process');
const fs = require('fs');
const os = require('os');
const path = require('path');
const { pathToFileURL } = require('url');

const PRELUDE = `
	const shown = selector => [...document.querySelectorAll(selector)].filter(each => each.checkVisibility());
	const text = selector => {
		// What the browser has put off laying out has no innerText.
		document.adoptedStyleSheets = [new CSSStyleSheet()];
		document.adoptedStyleSheets[0].replaceSync('* { content-visibility: visible !important }');
		const texts = shown(selector).map(each => each.innerText.replace(/\\s+/g, ' ').trim());
		document.adoptedStyleSheets = [];
		return texts.join('|');
	};`;
const KEY_CODES = { Enter: 13, Escape: 27, Tab: 9 };

const [file, link = ''] = process.argv[2].split(/#(.*)/s);
const url = pathToFileURL(file).href;
const profile = fs.mkdtempSync(path.join(os.tmpdir(), 'browser-'));
const chromium = spawn(process.env.CHROMIUM || 'chromium', [
	'--headless', '--remote-debugging-pipe', `--user-data-dir=${profile}`, '--no-sandbox', '--disable-gpu',
	'--disable-dev-shm-usage', '--no-first-run', '--disable-extensions', '--disable-background-networking',
	'--hide-scrollbars', '--disable-component-update', '--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND', 'about:blank',
], { stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'] });

const waiting = new Map(); // by a command's number or an event's name
const faults = [];
let commands = 0, sessionId, unread = '', hasScripts = true;

function receive({ id, method, params, result, error }) {
	if (error)
		faults.push(error.message);
	if (method === 'Runtime.exceptionThrown')
		faults.push(params.exceptionDetails.exception.description);
	if (method === 'Log.entryAdded' && params.entry.level === 'error')
		faults.push(params.entry.text);
	if (method === 'Network.requestWillBeSent' && ![url, 'about:blank', 'data:,'].includes(params.request.url))
		faults.push(`it asks for ${params.request.url}`);
	if (waiting.has(id || method))
		waiting.get(id || method)(result);
}

function send(method, params = {}) {
	chromium.stdio[3].write(`${JSON.stringify({ id: ++commands, method, params, sessionId })}\0`);
	return new Promise(resolve => waiting.set(commands, resolve));
}

async function evaluate(expression) {
	const { result, exceptionDetails } = await send('Runtime.evaluate',
		{ expression: `{${PRELUDE}\n${expression}}`, returnByValue: true, awaitPromise: true });
	if (exceptionDetails)
		throw new Error(`${expression}: ${result.description}`);
	return result.value;
}

async function open(address) {
	const loaded = new Promise(resolve => waiting.set('Page.loadEventFired', resolve));
	await send('Page.navigate', { url: address });
	await loaded;
}

async function go(to) {
	await open('about:blank');
	await open(to ? `${url}#${to}` : url);
}

const scheme = value => send('Emulation.setEmulatedMedia', { features: [{ name: 'prefers-color-scheme', value }] });

const actions = {
	go,
	dark: () => scheme('dark'),
	light: () => scheme('light'),
	type: text => send('Input.insertText', { text }),
	async key(key) {
		const text = key === 'Enter' ? '\r' : key.length === 1 ? key : undefined;
		await send('Input.dispatchKeyEvent', { type: 'keyDown', key, text, windowsVirtualKeyCode: KEY_CODES[key] });
		await send('Input.dispatchKeyEvent', { type: 'keyUp', key });
	},
	async click(selector) {
		const find = `shown(${JSON.stringify(selector)})[0]`;
		const { x, y } = await evaluate(`${find}.scrollIntoView({ block: 'nearest' });
			const box = ${find}.getClientRects()[0];
			({ x: box.left + box.width / 2, y: box.top + box.height / 2 })`);
		for (const type of ['mousePressed', 'mouseReleased'])
			await send('Input.dispatchMouseEvent', { type, x, y, button: 'left', clickCount: 1 });
	},
	async 'no-script'() {
		hasScripts = false;
		await send('Emulation.setScriptExecutionDisabled', { value: true });
		await go(link);
	},
	size(size) {
		const [width, height] = size.split('x').map(Number);
		return send('Emulation.setDeviceMetricsOverride', { width, height, deviceScaleFactor: 1, mobile: false });
	},
	async cpu() {
		const { metrics } = await send('Performance.getMetrics');
		console.log(metrics.find(metric => metric.name === 'ThreadTime').value.toFixed(2));
	},
	async shot(to) {
		fs.writeFileSync(to, (await send('Page.captureScreenshot')).data, 'base64');
	},
};

async function main() {
	const { targetId } = await send('Target.createTarget', { url: 'about:blank' });
	({ sessionId } = await send('Target.attachToTarget', { targetId, flatten: true }));
	for (const domain of ['Page', 'Runtime', 'Log', 'Network', 'Performance'])
		await send(`${domain}.enable`);
	await actions.size('1440x900');
	await actions.light();
	await open(link ? `${url}#${link}` : url);
	for (const step of process.argv.slice(3)) {
		const [name, argument] = step.split(/:(.*)/s);
		if (hasScripts)
			await evaluate('new Promise(done => requestAnimationFrame(() => setTimeout(done)))');
		if (Object.keys(actions).includes(name))
			await actions[name](argument);
		else
			console.log(String(await evaluate(step)));
	}
}

function finish() {
	sessionId = undefined;
	send('Browser.close');
}

chromium.stdio[3].on('error', () => {}); // 'close' tells of it
chromium.stdio[4].setEncoding('utf8').on('data', data => {
	const messages = (unread + data).split('\0');
	unread = messages.pop();
	messages.forEach(message => receive(JSON.parse(message)));
});
let isDone = false;
chromium.on('error', error => faults.push(error.message)).on('close', () => {
	if (!isDone && !faults.length)
		faults.push('Chromium has ended before the last step');
	fs.rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
	faults.forEach(fault => console.error(fault));
	process.exit(faults.length ? 1 : 0);
});
setTimeout(() => chromium.kill(), 120000);
main().then(() => isDone = true, error => faults.push(error.message)).then(finish);
