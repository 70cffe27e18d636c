package viewer

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

// fieldsOf returns every field that a tree shows of a type, by path.
func fieldsOf(t tree, componentType string) map[string]field {
	fields := map[string]field{}
	var visit func(field)
	visit = func(f field) {
		fields[f.Path] = f
		for _, member := range f.Members {
			visit(member)
		}
	}
	for _, s := range t.Scenes {
		for _, c := range s.Components {
			if c.Type == componentType {
				visit(c.State)
			}
		}
	}
	return fields
}

func TestStateMarksWhatChanged(t *testing.T) {
	r := record(t)
	r.deposit(5, "")
	seq := r.deposit(7, "")
	dir := r.seal()
	for _, c := range []client{serve(t, nil, dir), serve(t, bank(0), dir)} {
		answer := ask[stateAnswer](c, "state", "seq", seq, "open", fmt.Sprintf(`{"%s.Boxes":5}`, accountID))
		fields := fieldsOf(answer.Tree, "account")
		assert.True(t, answer.Exact)
		assert.Equal(t, field{Path: ".Balance", Label: "Balance", Value: "12", Changed: true, Was: "5"}, fields[".Balance"])
		assert.Equal(t, field{Path: ".Key", Label: "Key", Value: "18446744073709551615"}, fields[".Key"])
		assert.True(t, fields[".Boxes"].Changed)
		assert.Equal(t, "1", fields[".Boxes[[1,2]]"].Was)
		assert.Equal(t, 1, answer.Parts[0].Changes.Size)
	}
}

func TestStateSendsOnlyWhatIsOpen(t *testing.T) {
	r := record(t)
	seq := r.deposit(1, "")
	c := serve(t, nil, r.seal())

	shelves := fieldsOf(ask[stateAnswer](c, "state", "seq", seq).Tree, "vault")[".Shelves"]
	assert.Equal(t, 250, shelves.Size)
	assert.Empty(t, shelves.Members)
	assert.Len(t, shelves.Value, shortText+len("…"))

	found := ask[stateAnswer](c, "state", "seq", seq, "find", "VAU", "open", fmt.Sprintf(`{"%s.Shelves":100}`, state.IDFor("vault"))).Tree
	assert.Len(t, fieldsOf(found, "vault")[".Shelves"].Members, 100)
	assert.Empty(t, fieldsOf(found, "account"))
}

func TestLoadedScenesComeFirst(t *testing.T) {
	r := record(t)
	inHall := r.deposit(1, "")
	r.send(lifecycle.LoadScene.Topic(), lifecycle.SceneRequest{Scene: "street"})
	inStreet := r.deposit(1, "")
	c := serve(t, nil, r.seal())
	c.timeline()
	scenes := func(seq uint64) (lines []string) {
		for _, s := range ask[stateAnswer](c, "state", "seq", seq).Tree.Scenes[1:] {
			lines = append(lines, fmt.Sprintf("%s: %d of %d", s.Name, len(s.Components), s.Size))
		}
		return lines
	}
	assert.Equal(t, []string{"hall: 1 of 1"}, scenes(inHall))
	assert.Equal(t, []string{"street: 1 of 1", "hall: 0 of 1"}, scenes(inStreet))
}

func TestSparseCapturesAreMarkedUnlessTheGameReplaysThem(t *testing.T) {
	r := record(t)
	captured := r.deposit(1, "")
	r.sparse = true
	seq := r.deposit(10, "")
	r.sparse = false
	r.deposit(100, "")
	dir := r.seal()

	toolbox, game := serve(t, nil, dir), serve(t, bank(0), dir)
	recorded, replayed := ask[stateAnswer](toolbox, "state", "seq", seq), ask[stateAnswer](game, "state", "seq", seq)
	assert.False(t, recorded.Exact)
	assert.Equal(t, captured+1, recorded.Parts[0].AsOf)
	assert.Equal(t, "1", fieldsOf(recorded.Tree, "account")[".Balance"].Value)
	assert.True(t, replayed.Exact)
	assert.Equal(t, "11", fieldsOf(replayed.Tree, "account")[".Balance"].Value)

	edits := func(c client) (lines []string) {
		for _, e := range ask[historyAnswer](c, "history", "id", accountID, "field", ".Balance").Edits {
			lines = append(lines, fmt.Sprint(e.To, " ", e.Exact))
		}
		return lines
	}
	assert.Equal(t, []string{"0 true", "1 true", "111 false"}, edits(toolbox))
	assert.Equal(t, []string{"0 true", "1 true", "11 true", "111 true"}, edits(game))
}

func TestADivergingBuildShowsBothValuesAndThenTheRecording(t *testing.T) {
	r := record(t)
	before := r.deposit(5, "")
	seq := r.deposit(200, "")
	dir := r.seal()
	assert.Nil(t, ask[verdict](serve(t, bank(0), dir), "verify").Divergence)

	c := serve(t, bank(3), dir)
	found := ask[verdict](c, "verify").Divergence
	require.NotNil(t, found)
	assert.Equal(t, seq, found.Seq)
	assert.Equal(t, []difference{{"account " + accountID.String()[:8] + "… .Balance", "205", "202"}}, found.Differences)

	after := ask[stateAnswer](c, "state", "seq", seq)
	assert.Equal(t, replay.Part{Basis: replay.Recorded, Since: seq, AsOf: seq + 1, Diverges: true}, after.Parts[0].Part)
	assert.Equal(t, "205", fieldsOf(after.Tree, "account")[".Balance"].Value)
	assert.Equal(t, replay.Part{Basis: replay.Recorded, Since: before, AsOf: before + 1}, ask[stateAnswer](c, "state", "seq", before).Parts[0].Part)
}

func TestAnotherGamesLogIsShownAsRecorded(t *testing.T) {
	r := record(t)
	seq := r.deposit(5, "")
	other := bank(0)
	other.Name = "casino"
	c := serve(t, other, r.seal())
	assert.False(t, ask[sessionAnswer](c, "session").HasCode)
	assert.Equal(t, replay.Recorded, ask[stateAnswer](c, "state", "seq", seq).Basis)
	for _, route := range []string{"verify", "fork"} {
		_, body := c.fetch(c.route(route, "seq", seq))
		assert.Contains(t, string(body), "needs the game's code")
	}
}

func TestAMomentDownloadsAsASlot(t *testing.T) {
	r := record(t)
	seq := r.deposit(5, "")
	r.deposit(7, "")
	c := serve(t, bank(0), r.seal())

	response, body := c.fetch(c.route("fork", "seq", seq))
	require.Equal(t, http.StatusOK, response.StatusCode, "%s", body)
	dir, name := t.TempDir(), fmt.Sprintf("seq-%d", seq)
	require.NoError(t, os.Mkdir(filepath.Join(dir, "saves"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "saves", name+".db"), body, 0o600))
	slot, err := savestore.New(dir).Read(name)
	require.NoError(t, err)
	i := slices.IndexFunc(slot.Records, func(r state.Record) bool { return r.ID == accountID })
	balance, _, err := codec.Field(slot.Records[i].State, ".Balance")
	require.NoError(t, err)
	assert.Equal(t, "5", string(balance))
}

func TestALongHistoryListsTheChangesNearTheCursor(t *testing.T) {
	r := record(t)
	var seqs []uint64
	for range 1000 {
		seqs = append(seqs, r.deposit(1, ""))
	}
	c := serve(t, nil, r.seal())

	history := ask[historyAnswer](c, "history", "id", accountID, "field", ".Balance", "seq", seqs[499])
	require.Len(t, history.Edits, maxEdits)
	assert.Equal(t, "account", history.Type)
	assert.Equal(t, seqs[499], history.Edits[maxEdits/2-1].Seq)
	assert.Equal(t, 1001, history.Before+maxEdits+history.After)
	assert.Equal(t, point{seqs[999], 1000, new(1000.0), true}, history.Points[len(history.Points)-1])

	zoomed := ask[historyAnswer](c, "history", "id", accountID, "field", ".Balance", "from", 10.5, "to", 12.5)
	assert.Equal(t, []point{{seqs[10], 11, new(11.0), true}, {seqs[11], 12, new(12.0), true}}, zoomed.Points)
	for _, p := range ask[historyAnswer](c, "history", "id", accountID, "field", ".Note").Points {
		assert.Nil(t, p.Value)
	}
}

func TestALongHistoryIsReadBeforeItIsReplayed(t *testing.T) {
	defer func(usual uint64) { historyChunk = usual }(historyChunk)
	historyChunk = 20
	r := record(t)
	for i := range 100 {
		r.sparse = i%10 != 9
		if r.deposit(1, ""); i%25 == 0 {
			require.NoError(t, r.log.Keyframe(r.keyframe()))
		}
	}
	c := serve(t, bank(0), r.seal())

	_, body := c.fetch(c.route("history", "id", accountID, "field", ".Balance"))
	var answers []historyAnswer
	for line := range strings.Lines(string(body)) {
		answer, err := decode[historyAnswer](line)
		require.NoError(t, err)
		answers = append(answers, answer)
	}
	recorded, replayed := answers[slices.IndexFunc(answers, func(h historyAnswer) bool { return h.Replaying })], answers[len(answers)-1]
	assert.Len(t, recorded.Edits, 1+10+4, "the boot, the captures and the keyframes")
	require.Len(t, replayed.Edits, 101)
	for i, e := range replayed.Edits {
		assert.True(t, e.Exact && e.To == strconv.Itoa(i), "%+v", e)
	}
}

func TestAThinnedPlotKeepsItsExtremes(t *testing.T) {
	const n = 100_000
	curve := newPlot(stretch{axis: bySeq, first: 1, last: n}, eventlog.Info{End: n * time.Second})
	for seq := uint64(1); seq <= n; seq++ {
		value := map[uint64]int{777: -5, 54_321: 9000}[seq] + int(seq%3)
		curve.add(replay.Change{Seq: seq, Time: time.Duration(seq) * time.Second, To: []byte(strconv.Itoa(value))})
		require.LessOrEqual(t, len(curve.Points), maxPoints)
	}
	assert.True(t, curve.Thinned)
	assert.Subset(t, curve.Points, []point{{777, 777, new(-5.0), true}, {54_321, 54_321, new(9000.0), true}, {n, n, new(1.0), true}})
}
