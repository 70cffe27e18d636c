package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// window is one person's browser. An exception or a breach of the content policy fails its test.
type window struct {
	t   *testing.T
	ctx context.Context
}

func openWindow(t *testing.T, url string) window {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1100, 900),
		chromedp.WSURLReadTimeout(patience), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("force-prefers-reduced-motion", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocator, kill := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ := chromedp.NewContext(allocator)
	require.NoError(t, chromedp.Do(ctx))
	console, quiet := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(quiet)
		for message, err := range console {
			if err == nil && (message.IsException() || message.Source == "security") {
				t.Errorf("the page says: %v", message)
			}
		}
	}()
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx) // kill follows if it does not go by itself
		kill()
		<-quiet
	})
	w := window{t, ctx}
	w.do(chromedp.Navigate(url))
	return w
}

func (w window) do(actions ...chromedp.Action[chromedp.Void]) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.ctx, patience)
	defer cancel()
	require.NoError(w.t, chromedp.Do(ctx, actions...))
}

func (w window) eval(expression string) string {
	w.t.Helper()
	value, err := chromedp.Run(w.ctx, chromedp.Evaluate[string](expression))
	require.NoError(w.t, err)
	return value
}

// text returns what the elements of a selector say, or which cards they are.
func (w window) text(selector string) string {
	return w.eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => e.dataset.card ?? e.textContent).join(" ")`, selector))
}

func (w window) await(selector, want string) {
	w.t.Helper()
	for deadline := time.Now().Add(patience); !strings.Contains(w.text(selector), want); time.Sleep(5 * time.Millisecond) {
		require.True(w.t, time.Now().Before(deadline), "%s never had %q; the page says %q", selector, want, w.eval("document.body.innerText"))
	}
}

func (w window) click(selector string) { w.do(chromedp.Click(chromedp.CSS(selector))) }

func (w window) sit(name, button string) {
	w.do(chromedp.SendKeys(chromedp.CSS("#name"), name))
	w.click(button)
	w.await("#my-seat .name", name)
}

// playable returns the first card that the page would let its player play, or "".
func (w window) playable() string {
	card, _, _ := strings.Cut(w.text(`#my-hand [aria-disabled="false"]`), " ")
	return card
}

func TestTwoBrowsersPlayADeal(t *testing.T) {
	const markup = "<img src=x> & Grace"
	dir := t.TempDir()
	c := start(t, dir, "127.0.0.1:0")
	ada := openWindow(t, c.url)
	ada.sit("Ada", "#invite")
	grace := openWindow(t, ada.eval(`document.getElementById("link").value`))
	grace.sit(markup, "#sit")
	ada.await("#their-seat .name", markup)

	for move := range 40 {
		switch move {
		case 10:
			hand := grace.text("#my-hand .card")
			grace.do(chromedp.Reload())
			grace.await("#my-hand .card", hand)
		case 20:
			c.stop()
			ada.await("#problem", "connection is lost")
			grace.await("#problem", "connection is lost")
			start(t, dir, strings.TrimPrefix(c.url, "http://"))
			ada.await("#problem:empty + main", "Ada")
			grace.await("#problem:empty + main", "Ada")
		}
		mover, other := ada, grace
		if ada.playable() == "" {
			mover, other = grace, ada
		}
		card := mover.playable()
		require.NotEmpty(t, card, "move %d", move)
		if move%8 == 0 {
			mover.click("#my-hand .card")
		} else {
			mover.do(chromedp.KeyEvent("1"))
		}
		mover.await("#trick .card:not(.theirs)", card)
		other.await("#trick .theirs", card)
	}

	var mine, theirs int
	_, err := fmt.Sscanf(ada.text("#my-seat .score")+" "+grace.text("#my-seat .score"), "%d points %d points", &mine, &theirs)
	require.NoError(t, err)
	assert.Equal(t, 120, mine+theirs)
	assert.Equal(t, mine > 60, strings.HasPrefix(ada.text("#status"), "You win"))
	ada.click("#again")
	grace.await("#status", "Your turn")
}

func TestBrowserPlaysTheHouse(t *testing.T) {
	w := openWindow(t, start(t, t.TempDir(), "127.0.0.1:0").url)
	w.sit("Ada", "#house")
	w.await("#status", "Your turn")
	w.click("#my-hand .card")
	w.await("#stock p", "32 left")
}
