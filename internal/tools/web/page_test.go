package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/testkit/browsertest"
	"github.com/reprise/reprise/internal/testkit/processtest"
)

// diaryPage builds the page once, beside the test binary, where go test removes it.
var diaryPage = sync.OnceValues(func() (string, error) {
	self, _ := os.Executable()
	p := Page{Name: "diary", Title: "<Diary>", Source: "testdata/diary", Dir: self + ".page"}
	_, err := p.Build(context.Background())
	return p.Dir, err
})

// tools returns the diary for this system. That it is built from the same source also keeps go test's cache honest.
func tools(t *testing.T) processtest.Binary {
	return processtest.Build(t, "internal/tools/web/testdata/diary")
}

func diaryHandler(t *testing.T) http.Handler {
	processtest.NeedGo(t)
	dir, err := diaryPage()
	require.NoError(t, err)
	handler, err := Handler(dir)
	require.NoError(t, err)
	return handler
}

// site serves the diary at an address of its own, and so with storage of its own.
func site(t *testing.T) string { return serveOn(t, diaryHandler(t)) }

func serveOn(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

type facts struct {
	Entries, Ticks, Recoveries, Failures int
	Focus                                []bool
}

// player is a tab with the diary.
type player struct{ *browsertest.Tab }

func play(b *browsertest.Browser, url string) player {
	p := player{b.Open(url)}
	p.Await("diary")
	return p
}

func (p player) send(topic, payload string) {
	p.Eval(fmt.Sprintf("diary.send(%q, %s)", topic, payload), nil)
}

func (p player) facts() (f facts) {
	p.Eval(`diary.ask("diary.get")`, &f)
	return f
}

func (p player) awaitState(state string) {
	p.Await(fmt.Sprintf("document.body.dataset.state === %q", state))
}

// again presses the button that a stopped game offers, and waits for the new page.
func (p player) again() {
	p.Eval("window.former = true", nil)
	p.Press(browsertest.Enter)
	p.Await("!window.former")
}

func verify(t *testing.T, report string) {
	var result struct {
		OK         bool
		Messages   int
		Unverified []string
	}
	require.NoError(t, json.Unmarshal([]byte(tools(t).Succeed(t, "replay", "verify", report, "--json")), &result))
	require.True(t, result.OK)
	require.Positive(t, result.Messages)
	require.Empty(t, result.Unverified)
}

// noise is a script's expression for text that hardly compresses.
func noise(kibibytes int) string {
	return fmt.Sprintf(`Array.from({length: %d}, () => btoa(String.fromCharCode(...crypto.getRandomValues(new Uint8Array(768))))).join("")`, kibibytes)
}

func TestInEachBrowser(t *testing.T) {
	browsertest.Each(t, func(t *testing.T, b *browsertest.Browser) {
		closedTab(t, b)
		secondTab(t, b)
		hiddenTab(t, b)
		killedBrowser(t, b)
	})
}

// closedTab holds that a step is committed with nobody waiting for it, and that the tools take the report.
func closedTab(t *testing.T, b *browsertest.Browser) {
	url := site(t)
	p := play(b, url)
	p.send("diary.fill", "100000")
	p.send("diary.write", `"one"`)
	p.send("save.write", `{slot: "first"}`)
	p.send("diary.write", `"two"`)
	p.Await(`diary.ask("diary.get").then((f) => f.ticks > 5)`)
	ticks := p.facts().Ticks
	var status struct{ Seq uint64 }
	p.Eval("diary.status()", &status)
	p.Await(fmt.Sprintf("diary.status().then((s) => s.durable_seq >= %d)", status.Seq))
	p.Close()

	p = play(b, url)
	got := p.facts()
	require.Equal(t, 2, got.Entries)
	require.Equal(t, 1, got.Recoveries)
	require.GreaterOrEqual(t, got.Ticks, ticks)
	p.send("diary.write", `"three"`)
	p.Click("#report")
	report := b.Downloaded("diary-report-*.zip")
	p.Close()

	verify(t, report)
	diary, dir := tools(t), t.TempDir()
	var info struct {
		LastSeq json.Number `json:"last_seq"`
		GOOS    string
	}
	require.NoError(t, json.Unmarshal([]byte(diary.Succeed(t, "replay", "info", report, "--json")), &info))
	require.Equal(t, "js", info.GOOS)
	diary.Succeed(t, "replay", "fork", report, "--at", info.LastSeq.String(), "--dir", dir, "--slot", "forked")
	require.Regexp(t, `"Entries": ?3|"entries": ?3`, diary.Succeed(t, "save", "show", "forked", "--dir", dir, "--json"))
	require.Regexp(t, `"Entries": ?1|"entries": ?1`, diary.Succeed(t, "save", "show", "first", "--dir", report, "--json"))
}

func secondTab(t *testing.T, b *browsertest.Browser) {
	url := site(t)
	first := play(b, url)
	second := player{b.Open(url)}
	second.awaitState("elsewhere")
	require.Contains(t, second.Text("main"), "The game is open in another tab")
	second.Screenshot("second-tab")
	first.send("diary.write", `"still mine"`)
	first.Eval("diary.sync()", nil)
	first.Close()
	second.Show()
	second.Await("diary")
	require.Equal(t, 1, second.facts().Entries)
	second.Close()
}

func hiddenTab(t *testing.T, b *browsertest.Browser) {
	url := site(t)
	p := play(b, url)
	awaitFocus := func(heard string) {
		p.Await(fmt.Sprintf(`diary.ask("diary.get").then((f) => f.focus.join() === %q)`, heard))
	}
	other := b.Open("about:blank")
	awaitFocus("false")
	p.Show()
	awaitFocus("false,true")
	other.Show()
	awaitFocus("false,true,false")

	// No timer runs from here on, as when the browser throttles them, and still a step is committed.
	p.Eval(`new Promise((done) => { const later = setTimeout; window.setTimeout = () => 0; later(done, 1500) })`, nil)
	p.send("diary.write", `"in the dark"`)
	p.send("diary.write", `"and again"`)
	p.Await("diary.status().then((s) => s.durable_seq === s.seq)")
	p.Close()
	other.Close()

	p = play(b, url)
	awaitFocus("false,true,false,true")
	require.Equal(t, 2, p.facts().Entries)
	p.Close()
}

// killedBrowser holds that the files behave as a disk's do, and that a sync outlives the browser.
func killedBrowser(t *testing.T, b *browsertest.Browser) {
	url := site(t)
	p := play(b, url)
	p.Eval("Promise.all([1, 2].map((seed) => diary.scramble(seed, false)))", nil)
	p.send("diary.write", `"last words"`)
	p.Eval("diary.sync()", nil)
	b.Restart()
	p = play(b, url)
	require.Equal(t, 1, p.facts().Entries)
	p.Eval("Promise.all([1, 2].map((seed) => diary.scramble(seed, true)))", nil)
}

func TestAGameQuitsIntoItsSlotsAndProfile(t *testing.T) {
	b := browsertest.Chromium(t)
	p := play(b, site(t))
	p.send("diary.name", `"Ann"`)
	p.send("diary.write", `"kept"`)
	p.send("save.write", `{slot: "mine"}`)
	p.send("diary.write", `"at quit"`)
	p.Eval(`void diary.send("lifecycle.quit")`, nil)
	p.awaitState("ended")
	p.again()
	p.Await("diary")
	got := p.facts()
	require.Equal(t, 2, got.Entries)
	require.Zero(t, got.Recoveries)

	p.send("save.load", `{slot: "mine"}`)
	require.Equal(t, 1, p.facts().Entries)
	p.send("save.new", "{}")
	var name string
	p.Eval(`diary.ask("diary.whose")`, &name)
	require.Equal(t, "Ann", name)
	p.Eval(`void diary.send("lifecycle.quit")`, nil)
	p.awaitState("ended")
	p.again()
	p.Await("diary")
	var slots map[string]int
	p.Eval(`diary.sizes("data/saves")`, &slots)
	require.Contains(t, slots, "auto-1.db", "the game that the new one replaced is rotated")
}

func TestAReportVerifiesWithTheBrowsersOwnArithmetic(t *testing.T) {
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("Node.js is not installed")
	}
	b := browsertest.Chromium(t)
	p := play(b, site(t))
	p.send("diary.grow", "{}")
	p.Click("#report")
	report := b.Downloaded("*.zip")
	p.Close()

	root, err := Page{}.goCommand(t.Context(), "env", "GOROOT")
	require.NoError(t, err)
	test := exec.Command("go", "test", "-trimpath", "-vet=off", "-count=1", "-v", "-exec", filepath.Join(root, "lib/wasm/go_js_wasm_exec"), "./testdata/diary")
	test.Env = []string{"GOOS=js", "GOARCH=wasm", "REPORTS=" + filepath.Dir(report)}
	for _, variable := range os.Environ() { // a js/wasm program has room for few
		if strings.HasPrefix(variable, "GO") || strings.HasPrefix(variable, "PATH=") || strings.HasPrefix(variable, "HOME=") {
			test.Env = append([]string{variable}, test.Env...)
		}
	}
	out, err := test.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Contains(t, string(out), "--- PASS: TestReports")
}

func TestATimerThatEndsTheProgramIsShutOut(t *testing.T) {
	b := browsertest.Chromium(t)
	for _, how := range []string{"exit", "overflow"} {
		p := play(b, site(t))
		p.send("diary.write", `"before"`)
		p.Eval(fmt.Sprintf(`void diary.send("diary.doom", %q)`, how), nil)
		p.awaitState("failed")
		p.Screenshot("failed-" + how)
		p.Click("#report")
		require.Contains(t, tools(t).Succeed(t, "replay", "info", b.Downloaded("*.zip")), "diary.bell", "a report of the stopped game names the input")

		p.Eval(`document.querySelector("#again").focus()`, nil)
		for deaths, alive := 1, false; !alive; deaths++ {
			require.Less(t, deaths, 6)
			p.again()
			p.Await(`document.body.dataset.state === "failed" || Promise.race([diary.ask("diary.get").then((f) => f.failures), new Promise((no) => setTimeout(no, 1000))])`)
			p.Eval(`document.body.dataset.state !== "failed"`, &alive)
		}
		require.Equal(t, 1, p.facts().Entries)
		p.Close()
	}
}

func TestFullStorageStopsTheGameAndLosesNothing(t *testing.T) {
	b, url := browsertest.Chromium(t), site(t)
	limit := func(tab *browsertest.Tab, quota map[string]any) {
		quota["origin"] = url
		tab.DevTools("Storage.overrideQuotaForOrigin", quota, nil)
	}
	control := b.Open("about:blank")
	limit(control, map[string]any{"quotaSize": 1 << 20})
	p := play(b, url)
	var synced int
	p.Eval(`(async () => {
		for (let synced = 0; synced < 1000; synced++) {
			try { await diary.send("diary.write", `+noise(100)+`); await diary.sync() } catch { return synced }
		}
	})()`, &synced)
	require.Positive(t, synced)
	p.awaitState("full")
	require.Contains(t, p.Text("main"), "The browser's storage is full")
	p.Screenshot("full")

	limit(control, map[string]any{"quotaSize": 1})
	p.again()
	p.awaitState("full")
	p.Click("#report")
	verify(t, b.Downloaded("*.zip"))

	limit(control, map[string]any{})
	p.Click("#again")
	p.Await("diary")
	require.GreaterOrEqual(t, p.facts().Entries, synced)
}

func TestBlockedStorageIsRefused(t *testing.T) {
	p := player{browsertest.Chromium(t, browsertest.BlockSiteData).Open(site(t))}
	p.awaitState("blocked")
	require.Contains(t, p.Text("main"), "Allow this site to store data")
	p.Screenshot("blocked")
}

func TestStorageThatIsDeletedDuringPlayStopsTheGame(t *testing.T) {
	url := site(t)
	p := play(browsertest.Chromium(t), url)
	p.DevTools("Storage.clearDataForOrigin", map[string]any{"origin": url, "storageTypes": "indexeddb"}, nil)
	p.awaitState("broken")
	p.again()
	p.Await("diary")
}

func TestThePageShowsItsProgressAndABrokenDownload(t *testing.T) {
	b, files, cut := browsertest.Chromium(t), diaryHandler(t), make(chan struct{})
	dir, _ := diaryPage()
	program, err := os.ReadFile(filepath.Join(dir, programFile))
	require.NoError(t, err)
	p := player{b.Open(serveOn(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, programFile) {
			files.ServeHTTP(w, r)
			return
		}
		_, _ = w.Write(program[:len(program)/2])
		select {
		case <-cut:
		case <-t.Context().Done():
		}
	})))}
	p.Await(`Math.abs(document.querySelector("progress").position - 0.5) < 0.05`)
	require.Equal(t, "<DIARY>", p.Text("h1"))
	p.Screenshot("loading")
	close(cut)
	p.awaitState("unreachable")
}

func TestALongSessionKeepsItsLogsAndMemoryInBounds(t *testing.T) {
	p := play(browsertest.Chromium(t), site(t))
	writeMebibytes := func(n int) (page, program int) {
		p.Eval(fmt.Sprintf(`(async () => {
			for (let i = 0; i < %d; i++) { await diary.send("diary.write", %s); await diary.sync() }
		})()`, 2*n, noise(683)), nil)
		p.Eval("diary.heap()", &program)
		var heap struct{ UsedSize, BackingStorageSize int }
		for range 2 { // a buffer goes a collection after its owner
			p.DevTools("HeapProfiler.collectGarbage", map[string]any{}, nil)
		}
		p.DevTools("Runtime.getHeapUsage", map[string]any{}, &heap)
		return heap.UsedSize + heap.BackingStorageSize, program
	}
	pageBefore, programBefore := writeMebibytes(12)
	page, program := writeMebibytes(32)
	t.Logf("the page's heap went from %d to %d bytes, and the program's from %d to %d", pageBefore, page, programBefore, program)
	require.Less(t, page, pageBefore+8<<20)
	require.Less(t, program, programBefore+8<<20)

	var logs map[string]int
	p.Eval(`diary.sizes("data/sessions")`, &logs)
	total := 0
	for _, size := range logs {
		total += size
	}
	require.InDelta(t, 26<<20, total, 6<<20, "the logs take at most 32 MiB")
	p.Await(`new Promise((done) => {
		indexedDB.open("reprise/diary").onsuccess = ({target}) => {
			target.result.transaction("chunks").objectStore("chunks").count().onsuccess = ({target}) => done(target.result * 16384 < 33 << 20);
		};
	})`)
}
