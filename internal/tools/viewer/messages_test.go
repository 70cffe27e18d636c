package viewer

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/replay"
)

func TestPagesCoverEveryMatchInBothDirections(t *testing.T) {
	r := record(t)
	var all, rare, refused []uint64
	for i := range 600 {
		switch {
		case i%97 == 0:
			rare = append(rare, r.deposit(1, "A Needle"))
			all = append(all, rare[len(rare)-1])
		case i%150 == 1:
			refused = append(refused, r.deposit(0, ""))
			all = append(all, refused[len(refused)-1])
		default:
			all = append(all, r.deposit(1, "hay"))
		}
	}
	c := serve(t, nil, r.seal())
	last := ask[sessionAnswer](c, "session").LastSeq

	for _, test := range []struct {
		filter []any
		want   []uint64
	}{
		{[]any{"subject", "app.bank.deposit"}, all},
		{[]any{"subject", "bank", "source", "owner"}, all},
		{[]any{"subject", "bank -app.*.deposited"}, all},
		{[]any{"text", "needle", "kind", "command"}, rare},
		{[]any{"kind", "refused"}, refused},
		{[]any{"text", "absent"}, nil},
	} {
		for _, back := range []bool{false, true} {
			var got []uint64
			for next := map[bool]uint64{false: 1, true: last}[back]; next >= 1 && next <= last; {
				page := ask[pageAnswer](c, "messages", append(test.filter, "from", next, "back", back, "limit", 37)...)
				require.LessOrEqual(t, len(page.Messages), 37)
				var seqs []uint64
				for _, m := range page.Messages {
					seqs = append(seqs, m.Seq)
				}
				if next = page.Next; back {
					got = slices.Insert(got, 0, seqs...)
				} else {
					got = append(got, seqs...)
				}
			}
			assert.Equal(t, test.want, got, "%v, back: %v", test.filter, back)
		}
	}
}

func TestLocateStepsAndSeeks(t *testing.T) {
	r := record(t)
	early := r.deposit(1, "")
	parent := r.log.Session()
	r.carryOn()
	first, second, third := r.deposit(1, ""), r.deposit(1, ""), r.deposit(1, "")
	c := serve(t, nil, r.seal())
	child := r.log.Session()

	for _, test := range []struct {
		at    any
		steps int
		want  position
	}{
		{first + 1, 0, position{child, first + 1, 2}},
		{first + 1, 1, position{child, second, 3}},
		{third + 1, -2, position{child, first, 2}},
		{first, -1, position{child, first, 2}},
		{second, 50, position{child, third, 4}},
		{"3.5s", 0, position{child, second + 1, 3}},
		{"0:00", 0, position{child, first, 2}},
		{early, 0, position{parent, early, 1}},
	} {
		assert.Equal(t, test.want, ask[position](c, "locate", "at", test.at, "steps", test.steps), "%+v", test)
	}
	assert.Equal(t, position{child, second, 3}, ask[position](c, "locate", "session", parent, "at", second))
	for _, at := range []string{"99999", "90s", "0.5s"} {
		_, body := c.fetch(c.route("locate", "at", at))
		assert.Contains(t, string(body), "outside the log", at)
	}
}

func TestARenamedLogOpensAlone(t *testing.T) {
	r := record(t)
	seq := r.deposit(5, "")
	path := filepath.Join(t.TempDir(), "from a player.rlog")
	require.NoError(t, os.Rename(filepath.Join(r.seal(), "sessions", r.log.Session()+".rlog"), path))
	c := serve(t, nil, path)

	name := ask[sessionAnswer](c, "session").Name
	why := ask[whyAnswer](c, "why", "session", name, "seq", seq)
	assert.JSONEq(t, `{"amount":5}`, why.Message.Data)
	require.Len(t, why.Effects, 1)
	assert.Equal(t, "app.bank.deposited", why.Effects[0].Subject)
}

func TestMoreSessionsThanStayOpen(t *testing.T) {
	r := record(t)
	for range 2 * maxOpenSessions {
		r.carryOn()
		r.deposit(1, "")
	}
	c := serve(t, bank(0), r.seal())
	names := ask[sessionAnswer](c, "session").Sessions
	require.Len(t, names, 2*maxOpenSessions+1)
	for _, name := range slices.Concat(names, names) {
		last := ask[sessionAnswer](c, "session", "session", name).LastSeq
		assert.Equal(t, replay.Checked, ask[stateAnswer](c, "state", "session", name, "seq", last).Basis)
	}
}

func TestDamageLeavesTheRestReadable(t *testing.T) {
	r := record(t)
	first := r.deposit(1, "")
	for range 50 {
		r.sync()
		r.deposit(1, "")
	}
	path := filepath.Join(r.seal(), "sessions", r.log.Session()+".rlog")
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	data[len(data)*2/3] ^= 0xff
	require.NoError(t, os.WriteFile(path, data, 0o600))
	c := serve(t, nil, path)

	timeline := c.timeline()
	assert.Contains(t, timeline.Trouble, "damaged")
	assert.Greater(t, timeline.Read.Seq, first)
	page := ask[pageAnswer](c, "messages", "from", 1, "limit", maxRows)
	assert.Contains(t, page.Trouble, "damaged")
	assert.Len(t, page.Messages, int(timeline.Read.Seq))
	assert.True(t, ask[stateAnswer](c, "state", "seq", first).Exact)
	why := ask[whyAnswer](c, "why", "seq", first)
	assert.Len(t, why.Effects, 1)
	assert.Contains(t, why.Trouble, "damaged")
	history := ask[historyAnswer](c, "history", "id", accountID, "field", ".Balance")
	assert.Greater(t, len(history.Edits), 10)
	assert.False(t, history.Exact)
	assert.False(t, history.Points[len(history.Points)-1].Sure, "the plot's line does not run on through the damage")
	assert.Contains(t, ask[countAnswer](c, "count", "text", "deposit").Trouble, "damaged")

	p := openTab(t, fmt.Sprintf("%s#seq=%d", c.url, timeline.Read.Seq))
	p.sees("#detail pre", `"amount": 1`)
	p.shows("#causes", "cannot be read")
}
