package viewer

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var closeBrowser = func() {}

// chromium starts one headless Chromium for all the tests. It is nil where there is none.
var chromium = sync.OnceValues(func() (context.Context, error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, nil
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1440, 900),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
	)
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ := chromedp.NewContext(allocator)
	closeBrowser = func() {
		_ = chromedp.Cancel(ctx) // stop kills it if it does not go by itself
		stop()
	}
	return ctx, chromedp.Do(ctx)
})

func TestMain(m *testing.M) {
	defer func() { closeBrowser() }()
	m.Run()
}

func needBrowser(t *testing.T) context.Context {
	t.Helper()
	ctx, err := chromium()
	require.NoError(t, err)
	if ctx == nil {
		t.Skip("chromium is not on PATH")
	}
	return ctx
}

// tab is a page, used as a person would: by the pointer and the keyboard. An
// exception or a breach of the content policy fails its test.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openTab(t *testing.T, url string) tab {
	t.Helper()
	p := openBusyTab(t, url)
	p.shows("#facts", "message")
	return p
}

// openBusyTab does not wait for the page to come to rest.
func openBusyTab(t *testing.T, url string) tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(needBrowser(t))
	console := chromedp.Console(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for message, err := range console {
			if err == nil && (message.IsException() || message.Source == "security") {
				t.Errorf("the page says: %v", message)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		listening.Wait()
	})
	p := tab{t, ctx}
	p.do(chromedp.Navigate(url))
	return p
}

func (p tab) do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	require.NoError(p.t, chromedp.Do(ctx, actions...))
}

// eval returns the value of a JavaScript expression, in which each %s is an argument as JSON.
func eval[T any](p tab, expression string, args ...any) T {
	p.t.Helper()
	for i, arg := range args {
		text, err := json.Marshal(arg)
		require.NoError(p.t, err)
		args[i] = text
	}
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](fmt.Sprintf(expression, args...), chromedp.EvalAwaitPromise))
	require.NoError(p.t, err)
	return value
}

// await waits until the page is at rest and done returns true.
func (p tab) await(done func() bool) bool {
	p.t.Helper()
	return eventually(func() bool { return p.count(`[aria-busy="true"]`) == 0 && done() })
}

func (p tab) texts(selector string) []string {
	p.t.Helper()
	return eval[[]string](p, `[...document.querySelectorAll(%s)].map((e) => e.textContent)`, selector)
}

func (p tab) count(selector string) int { return len(p.texts(selector)) }

// shows waits until what a selector finds contains a text.
func (p tab) shows(selector, want string) {
	p.t.Helper()
	text := func() string { return strings.Join(p.texts(selector), "\n") }
	if !p.await(func() bool { return strings.Contains(text(), want) }) {
		p.t.Fatalf("%s does not come to rest on %q, but shows %q", selector, want, text())
	}
}

// at waits until a seq is chosen, in the list and beside it.
func (p tab) at(seq uint64) {
	p.t.Helper()
	p.shows(fmt.Sprintf(`.row[aria-selected="true"][data-seq="%d"] .seq`, seq), fmt.Sprint(seq))
	p.shows(`.node[aria-current="true"] .seq`, fmt.Sprint(seq))
}

type box struct{ X, Y, Width, Height float64 }

// find scrolls to the first match of a selector that contains a text.
func (p tab) find(selector, text string) box {
	p.t.Helper()
	var found *box
	require.True(p.t, p.await(func() bool {
		found = eval[*box](p, `{
			const e = [...document.querySelectorAll(%s)].find((e) => e.textContent.includes(%s));
			e?.scrollIntoView({block: "center"});
			const r = e?.getBoundingClientRect();
			r?.width ? {X: r.x, Y: r.y, Width: r.width, Height: r.height} : null
		}`, selector, text)
		return found != nil
	}), "no %s has %q", selector, text)
	return *found
}

func (p tab) click(selector, text string) {
	p.t.Helper()
	b := p.find(selector, text)
	p.do(chromedp.MouseClickXY(b.X+b.Width/2, b.Y+b.Height/2))
}

// press types keys. As on a real keyboard, a key's text comes with its press,
// so the page can keep a shortcut out of the field that it opens.
func (p tab) press(keys string) {
	p.t.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		down.Text = events[1].Text
		for _, event := range []*input.DispatchKeyEventParams{down, up} {
			_, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, *event)
			require.NoError(p.t, err)
		}
	}
}

// drag moves the pressed pointer along the lanes, between two shares of their width.
func (p tab) drag(from, to float64) {
	p.t.Helper()
	b := p.find("#lanes", "")
	mouse := func(kind input.DispatchMouseEventType, share float64) {
		p.do(chromedp.MouseEvent(kind, b.X+share*b.Width, b.Y+5, chromedp.ButtonLeft))
	}
	mouse(chromedp.MousePressed, from)
	for i := 1.0; i <= 5; i++ {
		mouse(chromedp.MouseMoved, from+(to-from)*i/5)
	}
	mouse(chromedp.MouseReleased, to)
}

// valueOf is the selector of a field's value in the first component of a type.
func valueOf(componentType, path string) string {
	return fmt.Sprintf(`main:not([hidden]) [data-type=%q] [data-path=%q] .value`, componentType, path)
}

func (p tab) has(componentType, path, want string) {
	p.t.Helper()
	p.shows(valueOf(componentType, path), want)
	assert.Equal(p.t, want, p.texts(valueOf(componentType, path))[0])
}

func (p tab) downloadTo(dir string) {
	p.t.Helper()
	_, err := chromedp.CallBrowser(p.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: dir,
	})
	require.NoError(p.t, err)
}

// resize gives the page a window of that size.
func (p tab) resize(width, height int64) {
	p.t.Helper()
	p.do(chromedp.EmulateViewport(width, height))
}

// inWindow is JavaScript that tells whether all of the element e can be seen, without scrolling anything.
const inWindow = `(e) => {
	const r = e?.getBoundingClientRect();
	if (!r?.height) return false;
	const [x, y] = [r.x + r.width / 2, r.y + r.height / 2];
	return [[r.left + 1, y], [r.right - 2, y], [x, r.top + 1], [x, r.bottom - 2]].every(([x, y]) =>
		document.elementsFromPoint(x, y).some((found) => e.contains(found)));
}`

// sees waits until the first match of a selector that contains a text is visible in the window.
func (p tab) sees(selector, text string) {
	p.t.Helper()
	require.True(p.t, p.await(func() bool {
		return eval[bool](p, `(`+inWindow+`)([...document.querySelectorAll(%s)].find((e) => e.textContent.includes(%s)))`, selector, text)
	}), "%s with %q is not in the window", selector, text)
}

// link waits until the URL has a text in it, and returns it.
func (p tab) link(part string) (url string) {
	p.t.Helper()
	require.True(p.t, p.await(func() bool {
		url = eval[string](p, "location.href")
		return strings.Contains(url, part)
	}), "%s lacks %s", url, part)
	return url
}
