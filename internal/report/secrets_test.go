package report_test

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/report"
	"github.com/reprise/reprise/internal/slotfile"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

var quiet = slog.New(slog.DiscardHandler)

// haystack is all the bytes of some files, as they lie and decompressed, by the kind of place that has them.
type haystack map[string][]byte

func (h haystack) add(place string, parts ...[]byte) {
	data := bytes.Join(parts, []byte{0})
	h[place] = append(append(h[place], data...), 0)
	for _, text := range bytes.Split(data, []byte(`"`)) { // JSON has bytes in base64
		if decoded, err := base64.StdEncoding.AppendDecode(h[place], text); err == nil {
			h[place] = decoded
		}
	}
}

// unpack reads a data folder with no help from the code that leaves secrets out.
func unpack(t *testing.T, dir string) haystack {
	h := haystack{}
	paths, err := filepath.Glob(filepath.Join(dir, "s*s", "*"))
	require.NoError(t, err)
	for _, path := range append(paths, filepath.Join(dir, "report.json")) {
		data, _ := os.ReadFile(path)
		switch h.add("file "+filepath.Ext(path), []byte(filepath.Base(path)), data); filepath.Ext(path) {
		case ".rlog":
			h.addLog(t, path)
		case ".db":
			slot, err := slotfile.At(path).Read()
			require.NoError(t, err)
			h.addRecords(t, "slot", slot.Records)
			h.add("slot", fmt.Appendf(nil, "%s %s", slot.Meta.Slot, slot.Meta.Custom))
		case ".json":
			var crash logfile.Crash
			if json.Unmarshal(data, &crash) == nil {
				h.addSteps(t, "crash", crash.Steps...)
			}
		}
	}
	return h
}

func (h haystack) addLog(t *testing.T, path string) {
	log, err := logfile.Open(path)
	require.NoError(t, err)
	defer log.Close()
	for step, err := range log.Steps(0) {
		require.NoError(t, err)
		h.addSteps(t, "", *step)
	}
	for _, mark := range log.Keyframes() {
		k, err := log.Keyframe(mark.Seq)
		require.NoError(t, err)
		h.add("keyframe's machine", k.Machine)
		h.addRecords(t, "keyframe", k.Records)
	}
}

func (h haystack) addSteps(t *testing.T, place string, steps ...bus.Step) {
	for _, step := range steps {
		for _, m := range step.Messages {
			h.add(place+m.Kind.String(), m.Data, []byte(m.Source+m.Audience+m.ID+m.Stream))
			h.add(place+"blob of "+m.Topic, m.Blob)
			if m.Err != nil {
				h.add(place+"error", []byte(m.Err.Text))
			}
		}
		h.addRecords(t, "capture", step.Capture)
	}
}

func (h haystack) addRecords(t *testing.T, place string, list []state.Record) {
	for _, r := range list {
		if h.add(place, r.State); r.Type == image.UnheardType && len(r.State) > 0 {
			var packed []byte
			require.NoError(t, state.Decode(r.State, &packed))
			excerpt, err := s2.Decode(nil, packed)
			require.NoError(t, err)
			h.add("excerpt", excerpt)
		}
	}
}

// placesOf returns where any of some values is.
func (h haystack) placesOf(values ...string) (places []string) {
	for _, place := range slices.Sorted(maps.Keys(h)) {
		if slices.ContainsFunc(values, func(value string) bool { return bytes.Contains(h[place], []byte(value)) }) {
			places = append(places, place)
		}
	}
	return places
}

// unpackReport is unpack for a report.
func unpackReport(t *testing.T, path string) haystack {
	dir := t.TempDir()
	for name, data := range unzip(t, path) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	return unpack(t, dir)
}

// forger makes up forms, and keeps every spelling in which their secrets could be found.
type forger struct {
	*rand.Rand
	secrets, open []string
}

func (f *forger) text() string {
	core := fmt.Sprintf("%012x", f.Uint64()>>16)
	f.secrets = append(f.secrets, core, reversed(core))
	return []string{core, "pass " + core, `"é&\<` + core + "\n", "6f1c2a9e-0b7d-4c3e-9a55-" + core}[f.IntN(4)]
}

func (f *forger) form() form {
	pin, raw := 1<<50+f.Int64N(1<<50), binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, f.Uint64()), f.Uint32())
	f.secrets = append(f.secrets, strconv.FormatInt(pin, 10), string(raw), base64.StdEncoding.EncodeToString(raw),
		string(binary.BigEndian.AppendUint64(nil, uint64(pin))), string(binary.LittleEndian.AppendUint64(nil, uint64(pin))))
	return form{
		Text: f.text(), Bytes: raw, PIN: pin, Open: fmt.Sprintf("open-%d", f.Uint32()), Hours: f.IntN(2),
		Book: map[string]string{f.text(): f.text(), f.text(): ""}, Seats: map[seat]int{{f.text(), 1}: 1, {f.text(), 1}: 2},
	}
}

// play gives a node each kind of input, and then more at random.
func (f *forger) play(t *testing.T, node *reprise.Node) {
	ctx := t.Context()
	send := func(command bus.Command[form]) func() {
		return func() { require.NoError(t, command.Call(ctx, node, f.form())) }
	}
	raw := func(kind bus.Kind, topic string, data any) error {
		payload, ok := data.(string)
		if !ok {
			encoded, err := bus.Encode(data.(form))
			require.NoError(t, err)
			payload = string(encoded)
		}
		_, err := node.Call(ctx, bus.Message{Kind: kind, Topic: topic, Data: []byte(payload), ID: strconv.Itoa(f.Int())})
		return err
	}
	quoted := func() string { text, _ := json.Marshal(f.text()); return string(text) }
	moves := []func(){
		send(deposit), send(deposit), send(later), send(later), send(fetch), send(fetch), send(logIn),
		func() { require.ErrorIs(t, raw(0, refuse.Topic(), f.form()), bus.ErrRefused) },
		func() { require.NoError(t, raw(0, show.Topic(), f.form())) },
		func() { require.NoError(t, raw(0, recall.Topic(), f.form())) },
		func() { require.NoError(t, raw(0, deposit.Topic(), `{"TEXT":`+quoted()+`}`)) },
		func() { require.NoError(t, raw(0, deposit.Topic(), `{"word":`+quoted()+`}`)) },
		func() { require.ErrorIs(t, raw(0, recall.Topic(), `{"txet":`+quoted()+`}`), bus.ErrBadPayload) },
		func() { require.ErrorIs(t, raw(0, recall.Topic(), `[`+quoted()+`]`), bus.ErrBadPayload) },
		func() { require.ErrorIs(t, raw(0, recall.Topic(), `{"seats":{`+quoted()+`:1}}`), bus.ErrBadPayload) },
		func() { require.NoError(t, raw(0, "record.get", `{"key":"vault"}`)) },
		func() { require.NoError(t, raw(0, "record.list", `{"process":"teller"}`)) },
		func() { require.NoError(t, lifecycle.WriteSave.Call(ctx, node, lifecycle.SaveRequest{Slot: "one"})) },
		func() { require.NoError(t, lifecycle.LoadSave.Call(ctx, node, lifecycle.SlotRequest{Slot: "one"})) },
	}
	for _, move := range moves {
		move()
	}
	for range 10 {
		moves[f.IntN(len(moves))]()
	}
	kept := f.form()
	f.open = append(f.open, kept.Open)
	require.NoError(t, deposit.Call(ctx, node, kept))
	require.NoError(t, raw(0, recall.Topic(), kept)) // the guest has now heard it all
}

func start(t *testing.T, game *lifecycle.Game, dir string) *reprise.Node {
	node, err := reprise.Open(game, reprise.Options{Dir: dir, NoSync: true, CaptureEveryStep: true, Logger: quiet,
		Authorize: func(_, password string) bool { return password == playersPassword }})
	require.NoError(t, err)
	t.Cleanup(func() { node.Close() })
	return node
}

const playersPassword = "the-password-of-a-player"

func join(t *testing.T, dir string) {
	guest, err := reprise.Join(tellerGame(), reprise.GuestOptions{Dir: dir, CaptureEveryStep: true, Logger: quiet})
	require.NoError(t, err)
	t.Cleanup(func() { guest.Close() })
}

// lenient lets a game under test quote secrets in its errors.
type lenient struct{ *testing.T }

func (l lenient) Errorf(format string, args ...any) {
	if !strings.Contains(format, "turns up unmarked") {
		l.T.Errorf(format, args...)
	}
}

// history plays three sessions: one that quits, one that dies inside a step, and one that saves without its guest.
func (f *forger) history(t *testing.T) (dir string) {
	live, dir := t.TempDir(), filepath.Join(t.TempDir(), "data")
	var copied error
	game := vaultGame(func() { copied = os.CopyFS(dir, os.DirFS(live)) })
	for session := range 2 {
		node := start(t, game, live)
		join(t, live)
		f.secrets = append(f.secrets, f.logInAsPlayer(t, live)...)
		if f.play(t, node); session == 1 {
			settle(t, node)
			require.NoError(t, hang.Call(t.Context(), node, f.form()))
			require.NoError(t, copied)
		}
		require.NoError(t, node.Close())
	}
	t.Run("without its guest", func(t *testing.T) {
		g := gametest.Start(lenient{t}, vaultGame(func() {}), gametest.Dir(dir), gametest.Lenient(), gametest.NoReplay())
		gametest.Send(g, deposit, f.form())
		g.Hold("look-up")
		gametest.Send(g, fetch, f.form())
		saving := gametest.Begin(g, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "two"})
		g.Advance(2 * game.BarrierDeadline)
		require.NoError(t, saving.Err())
	})
	return dir
}

// settle returns once no save is under way, and the log is on disk.
func settle(t *testing.T, node *reprise.Node) {
	_, err := lifecycle.ListSaves.Call(t.Context(), node, lifecycle.ListRequest{})
	require.NoError(t, err)
	require.NoError(t, node.Sync())
}

// logInAsPlayer returns the passwords that the node has been given.
func (f *forger) logInAsPlayer(t *testing.T, dir string) []string {
	address, err := reprise.URL(dir)
	require.NoError(t, err)
	owner, err := url.Parse(address)
	require.NoError(t, err)
	conn, err := nats.Connect("nats://"+owner.Host, nats.UserInfo("ann", playersPassword), nats.CustomInboxPrefix("_reprise.app.player.ann.inbox"))
	require.NoError(t, err)
	defer conn.Close()
	payload, err := bus.Encode(f.form())
	require.NoError(t, err)
	reply, err := conn.Request("_reprise.app.player.ann.in.vault.login", payload, time.Minute)
	require.NoError(t, err)
	require.NotEmpty(t, reply.Header.Get("Reprise-Seq"))
	password, _ := owner.User.Password()
	return []string{password, playersPassword}
}

// verifyAll replays each session of a report, and returns the first result that is not OK, or else the last.
func verifyAll(t *testing.T, game *lifecycle.Game, path string) (result *replay.Result) {
	last, err := replay.Open(path)
	require.NoError(t, err)
	defer last.Close()
	names, err := last.Sessions()
	require.NoError(t, err)
	for _, name := range names {
		log, err := last.Session(name)
		require.NoError(t, err)
		result, err = replay.Verify(t.Context(), game, log, replay.VerifyOptions{Deep: true})
		require.NoError(t, log.Close())
		if require.NoError(t, err); !result.OK {
			break
		}
	}
	return result
}

func TestNoSecretIsAnywhereInAReportAndItStillVerifies(t *testing.T) {
	seeds := uint64(1)
	if os.Getenv("REPRISE_SOAK") != "" {
		seeds = 40
	}
	whole := vaultGame(func() {})
	whole.Guests = []*lifecycle.Game{tellerGame()}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			f := &forger{Rand: rand.New(rand.NewPCG(seed, 1)), secrets: []string{doorCode, "10.77.77.77"}}
			dir := f.history(t)
			require.Subset(t, unpack(t, dir).placesOf(f.secrets...), []string{
				"command", "event", "query", "answer", "error", "capture", "keyframe", "keyframe's machine", "slot", "excerpt", "file .inflight",
				"blob of lifecycle.done", "blob of lifecycle.barrier", "blob of lifecycle.arrive",
				"blob of record.capture", "blob of record.keyframe", "blob of record.point",
			}, "the game must put secrets in all these, and the search must find them")

			path, contents := write(t, dir, report.Options{}) // with no game code
			found := unpackReport(t, path)
			assert.Empty(t, found.placesOf(f.secrets...))
			assert.Subset(t, found.placesOf(f.open...), []string{"command", "event", "capture", "keyframe", "slot"}, "what is not marked stays")
			assert.Contains(t, found, "crashcommand")
			assert.Subset(t, contents.LeftOut.Marked, []string{"type vault .Token", "payload vault.deposit .seats[key].Holder", "type teller/teller .Note"})
			assert.Contains(t, contents.LeftOut.Copies, "the error of vault.refuse")
			assert.Equal(t, contents.LeftOut, open(t, path).LeftOut())
			result := verifyAll(t, whole, path)
			assert.True(t, result.OK, "%v", result)

			for _, o := range []report.Options{{Sessions: 1}, {Sessions: 2, NoSlots: true, Game: whole}} {
				path, _ := write(t, dir, o)
				assert.Empty(t, unpackReport(t, path).placesOf(f.secrets...))
			}
			again, _ := write(t, path, report.Options{})
			result = verifyAll(t, whole, again)
			assert.True(t, result.OK, "a report of the report: %v", result)
		})
	}
}

// weighed returns a folder whose play has depended on a secret.
func weighed(t *testing.T) string {
	dir := t.TempDir()
	t.Run("play", func(t *testing.T) {
		g := gametest.Start(t, vaultGame(nil), gametest.Dir(dir))
		gametest.Send(g, weigh, form{Text: "correct horse battery"})
		g.Save("one")
		gametest.Send(g, deposit, form{Text: "correct horse battery"})
		g.Quit()
	})
	return dir
}

func TestADivergenceSaysThatASecretMayBeTheCause(t *testing.T) {
	dir := weighed(t)
	require.True(t, verifyAll(t, vaultGame(nil), dir).OK)
	path, _ := write(t, dir, report.Options{})
	result := verifyAll(t, vaultGame(nil), path)
	require.False(t, result.OK)
	assert.Contains(t, result.String(), ".Open[0]")
	assert.Contains(t, result.String(), "this report has stand-ins for secret values: if play depends on one of those, that may be the cause")
}

func TestWhatIsDamagedCannotBeSearchedAndIsLeftOut(t *testing.T) {
	for name, at := range map[string]func(size int) int{"its start": func(int) int { return 40 }, "its end": func(size int) int { return size - 400 }} {
		t.Run(name, func(t *testing.T) {
			dir := weighed(t)
			s := open(t, dir)
			for path, at := range map[string]func(int) int{s.Shelf.Path(s.Name): at, filepath.Join(dir, "saves", "one.db"): func(int) int { return 20 }} {
				data := read(t, path)
				data[at(len(data))] ^= 0xff
				require.NoError(t, os.WriteFile(path, data, 0o600))
			}
			path, contents := write(t, dir, report.Options{})
			assert.Empty(t, unpackReport(t, path).placesOf("correct horse"))
			assert.Equal(t, []string{"auto.db"}, contents.Slots)
			assert.Len(t, contents.LeftOut.Unread, 2)
			assert.Positive(t, open(t, path).Reader.Info().Messages)
		})
	}
}

type (
	heroV1 struct{ Nick, Title string }
	heroV2 struct {
		Name  string `reprise:"secret,was=Nick"`
		Title string
	}
	heroV3 struct{ Name, Title, Motto string }
)

// heroGame is one build of a game whose state is a T, and is set by a command.
func heroGame[T any](topic string, changes ...func(bus.Declared) lifecycle.Change) (*lifecycle.Game, bus.Command[T]) {
	set := bus.NewCommand[T]("hero", topic)
	game := &lifecycle.Game{
		Name:  "hero",
		Types: []lifecycle.Type{lifecycle.Define[T]("hero", lifecycle.Handle(set, func(h *T, _ *lifecycle.Context, to T) error { *h = to; return nil }))},
		Setup: func(ctx *lifecycle.Context) error { lifecycle.Register(ctx, state.IDFor("hero"), new(T)); return nil },
	}
	for _, change := range changes {
		game.Changes = append(game.Changes, change(set))
	}
	return game, set
}

func TestAMarkHoldsForTheBuildsBeforeAndAfterIt(t *testing.T) {
	dir := t.TempDir()
	first, set := heroGame[heroV1]("nick")
	second, _ := heroGame[heroV2]("name", func(now bus.Declared) lifecycle.Change { return lifecycle.RenamedTopic("hero.nick", now) })
	play := func(game *lifecycle.Game, do func(*gametest.Game)) {
		t.Run("play", func(t *testing.T) { g := gametest.Start(t, game, gametest.Dir(dir)); do(g); g.Quit() })
	}
	check := func(o report.Options) string {
		path, _ := write(t, dir, o)
		found := unpackReport(t, path)
		assert.Empty(t, found.placesOf("Rumpelstiltskin"))
		assert.NotEmpty(t, found.placesOf("Spinner"))
		return path
	}
	play(first, func(g *gametest.Game) { gametest.Send(g, set, heroV1{"Rumpelstiltskin", "Spinner"}) })
	_, contents := write(t, dir, report.Options{})
	require.Nil(t, contents.LeftOut)

	path := check(report.Options{Game: second}) // which has never run there
	assert.True(t, verifyAll(t, first, path).OK)
	assert.True(t, verifyAll(t, second, path).OK)

	play(second, func(*gametest.Game) {})
	check(report.Options{})

	// The next build has no mark. It loads the value from a slot that it then overwrites, and the older logs go.
	third, _ := heroGame[heroV3]("name")
	play(third, func(*gametest.Game) {})
	logs, err := logfile.Sessions(filepath.Join(dir, "sessions"))
	require.NoError(t, err)
	require.NoError(t, os.Remove(logs[0]))
	require.NoError(t, os.Remove(logs[1]))
	assert.True(t, verifyAll(t, third, check(report.Options{})).OK)
}
