package savecmd_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/tools/savecmd"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

type point struct{ X, Y int }

type box struct{ At point }

type hero struct {
	Name  string
	Speed float64
	Holds state.SaveID
	Seen  map[point]uint64
	Note  []string
}

var (
	heroID = state.MustID("6f1c2a9e-0b7d-4c3e-9a55-1d2e3f405162")
	boxID  = state.MustID("b0c50000-aaaa-4000-8000-000000000001")
	twinID = state.MustID("b0c50000-aaab-4000-8000-000000000002")
	store  = savestore.New("data")
)

func record(t testing.TB, id state.SaveID, typ, scene string, value any) state.Record {
	data, err := state.Encode(value)
	require.NoError(t, err)
	return state.Record{ID: id, Type: typ, Scene: scene, Version: 1, State: data}
}

// setUp moves to an empty folder, in which data/ has the slot "auto".
func setUp(t *testing.T) *state.Slot {
	t.Chdir(t.TempDir())
	slot := &state.Slot{
		Meta: state.Meta{
			Slot: "auto", Saved: time.Date(2026, 3, 4, 5, 6, 7, 8, time.Local), PlayTime: 191 * time.Second, Scene: "cellar",
			Game: "demo", GameVersion: "1.2", Session: "000007", Seq: 4812, Types: map[string]int{"box": 1},
			Custom: map[string]json.RawMessage{"party": json.RawMessage(`["<Ann>",1.50]`)}, Thumbnail: []byte("\x89PNG"),
		},
		Records: []state.Record{
			record(t, heroID, "hero", "", hero{"Zoë", math.Inf(1), boxID, map[point]uint64{{1, 2}: math.MaxUint64}, []string{"\xff"}}),
			record(t, boxID, "box", "cellar", box{point{1, 2}}),
			record(t, twinID, "box", "cellar", box{point{3, 4}}),
		},
	}
	slot.Records[2].Flags, slot.Records[2].Order = state.Spawned, 1<<60
	require.NoError(t, store.Write(slot, 0))
	return read(t, "auto")
}

func read(t *testing.T, name string) *state.Slot {
	t.Helper()
	slot, err := store.Read(name)
	require.NoError(t, err)
	slot.Meta.Lineage = nil                 // it notes each tool's work with a random number
	slot.Meta.Saved = slot.Meta.Saved.UTC() // JSON keeps a moment, and not its zone
	return slot
}

// execute runs a command line, and returns its output followed by its error.
func execute(save *cobra.Command, args ...string) (out string, status int) {
	root := cmdline.Group("reprise", "", save)
	root.SilenceErrors, root.SilenceUsage = true, true
	cmdline.AddJSONFlag(root)
	var buf bytes.Buffer
	root.SetOut(&buf)
	root.SetErr(new(bytes.Buffer))
	root.SetArgs(args)
	err := root.Execute()
	if err != nil {
		fmt.Fprintln(&buf, "error:", err)
	}
	return buf.String(), cmdline.ExitCode(err)
}

func save(t *testing.T, wantStatus int, line string, more ...string) string {
	t.Helper()
	out, status := execute(savecmd.Command(), append(strings.Fields("save "+line), more...)...)
	require.Equal(t, wantStatus, status, "save %s\n%s", line, out)
	return windowsPath.ReplaceAllStringFunc(out, strings.NewReplacer(`\\`, "/", `\`, "/").Replace)
}

var windowsPath = regexp.MustCompile(`data\\+(saves|sessions)\\*`)

func TestList(t *testing.T) {
	setUp(t)
	save(t, 0, "cp auto", "\x1b[2Jx")
	assert.Equal(t, `SLOT      SAVED                PLAYED  SCENE   GAME      SIZE
\x1b[2Jx  2026-03-04 05:06:07  3m11s   cellar  demo 1.2  16 KiB
auto      2026-03-04 05:06:07  3m11s   cellar  demo 1.2  16 KiB
`, save(t, 0, "ls --dir data"))

	var rows []map[string]any
	require.NoError(t, json.Unmarshal([]byte(save(t, 0, "ls --json")), &rows))
	assert.Equal(t, "auto", rows[1]["slot"])
	assert.Equal(t, "[]\n", save(t, 0, "ls --dir . --json"))
	assert.Contains(t, save(t, 2, "ls --dir typo"), "there is no data folder typo")
	assert.NoDirExists(t, "typo")
}

func TestShow(t *testing.T) {
	setUp(t)
	assert.Equal(t, `auto: 2 of 3 records
demo 1.2, saved 2026-03-04 05:06:07 after 3m11s of play, at seq 4812 of session 000007
ID             TYPE  VERSION  SCENE   STATE
b0c50000-aaaa  box   1        cellar  {"At":{"X":1,"Y":2}}
b0c50000-aaab  box   1        cellar  {"At":{"X":3,"Y":4}}
`, save(t, 0, "show auto --scene cellar"))
	assert.Contains(t, save(t, 0, "show auto --id 6F1C"), `
6f1c2a9e-0b7d-4c3e-9a55-1d2e3f405162  hero version 1  (global)
  .Name   "Zoë"
`)
	assert.Contains(t, save(t, 0, "show auto --scene", ""), "1 of 3 records")
	assert.Equal(t,
		`{"slot":"auto","records":[{"id":"`+boxID.String()+`","type":"box","scene":"cellar","version":1,"state":{"At":{"X":1,"Y":2}}}]}`+"\n",
		save(t, 0, "show data/saves/auto.db --dir elsewhere --type box --id b0c50000-aaaa --json"))
	assert.Equal(t, `{"slot":"auto","records":[]}`+"\n", save(t, 0, "show auto --type bat --json"))
	assert.Equal(t, save(t, 0, "show auto --id 6f1c"), save(t, 0, "show auto --id hero"))
	assert.Contains(t, save(t, 2, "show auto --id", ""), "cannot be empty")
	assert.Contains(t, save(t, 2, "show nope"), "there is no slot \"nope\" in data/saves\nlist the slots with: reprise save ls --dir data")
	assert.Contains(t, save(t, 2, "show"), "usage: reprise save show SLOT")
}

func TestLongOutputIsCutUnlessAskedFor(t *testing.T) {
	slot := setUp(t)
	slot.Meta.Slot = "big"
	for i := range 150 {
		slot.Records = append(slot.Records, record(t, state.IDFor(fmt.Sprint(i)), "note", "", strings.Repeat("x", 500)))
	}
	require.NoError(t, store.Write(slot, 0))
	assert.Contains(t, save(t, 0, "show big"), "xx…\n… and 53 more records")
	assert.Contains(t, save(t, 1, "diff auto big"), "… and 50 more changes")
	assert.Equal(t, 150, strings.Count(save(t, 0, "show big --all"), strings.Repeat("x", 500)))
}

func TestLongValuesThatDifferLateAreShownWhereTheyDo(t *testing.T) {
	slot := setUp(t)
	for _, name := range []string{"left", "right"} {
		slot.Meta.Slot, slot.Records[1] = name, record(t, boxID, "note", "", strings.Repeat("x", 500)+name)
		require.NoError(t, store.Write(slot, 0))
	}
	assert.Regexp(t, `…x+left" → …x+right"`, save(t, 1, "diff left right"))
}

func TestDiff(t *testing.T) {
	slot := setUp(t)
	slot.Meta = state.Meta{Slot: "later"}
	require.NoError(t, store.Write(slot, 0))
	assert.Equal(t, `{"equal":true,"records":[]}`+"\n", save(t, 0, "diff auto later --json"))

	slot.Records[1] = record(t, boxID, "box", "cellar", box{point{1, 9}})
	slot.Records[2] = record(t, state.SaveID{0xcc}, "bat", "attic", 7)
	require.NoError(t, store.Write(slot, 0))
	assert.Equal(t, `~ b0c50000-aaaa  box  cellar  .At.Y  2 → 9
- b0c50000-aaab  box  cellar         {"At":{"X":3,"Y":4}}
+ cc000000       bat  attic          7
1 record changed, 1 added, 1 removed
error: differs
`, save(t, 1, "diff auto later"))
	assert.Contains(t, save(t, 1, "diff auto later --json"), `"changes":[{"field":".At.Y","from":2,"to":9}]`)
	assert.Equal(t, "no differences\n", save(t, 0, "diff auto later --type hero"))
	assert.Contains(t, save(t, 2, "diff auto later --type heor"), "no component matches")
}

func TestDamageExitsWith3(t *testing.T) {
	slot := setUp(t)
	require.NoError(t, store.WriteProfile(slot.Records[:1]))
	assert.Equal(t, "ok  auto     3 records\nok  profile  1 record\n", save(t, 0, "check"))
	save(t, 0, "cp auto good")

	data, err := os.ReadFile(store.Path("auto"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(store.Path("auto"), bytes.Replace(data, []byte("Zo"), []byte("Zu"), 1), 0o600))
	for _, line := range []string{"check", "check auto --json", "show auto", "export auto", "diff good auto", "cp auto new", "set auto --type hero --field Name --value A"} {
		assert.Contains(t, save(t, 3, line), "demo replay fork data/sessions/000007.rlog --at 4812 --dir data --slot auto")
	}
	require.NoError(t, os.WriteFile(store.Path("auto"), nil, 0o600))
	assert.Regexp(t, `auto +unreadable.*\ngood +2026`, save(t, 3, "ls"))
	save(t, 0, "cp good auto --force")
	save(t, 0, "check auto good")

	slot.Records[0].State = []byte{0x82}
	require.NoError(t, store.Write(slot, 0))
	assert.Contains(t, save(t, 3, "check auto"), "not valid CBOR")
}

func TestEditedExportImportsTheSame(t *testing.T) {
	want := setUp(t)
	exported := save(t, 0, "export auto")
	assert.Equal(t, exported, save(t, 0, "export auto --json"))

	var tree any
	in := json.NewDecoder(strings.NewReader(exported))
	in.UseNumber()
	require.NoError(t, in.Decode(&tree))
	var sorted strings.Builder
	out := json.NewEncoder(&sorted)
	out.SetEscapeHTML(false)
	out.SetIndent("", "\t")
	require.NoError(t, out.Encode(tree))
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(exported)
	require.NoError(t, err)

	for name, text := range map[string]string{
		"unchanged":      exported,
		"BOM and CRLF":   "\ufeff" + strings.ReplaceAll(exported, "\n", "\r\n"),
		"UTF-16":         utf16,
		"reordered keys": sorted.String(),
		"upper case":     regexp.MustCompile(`[0-9a-f-]{36}`).ReplaceAllStringFunc(exported, strings.ToUpper),
	} {
		require.NoError(t, os.WriteFile("edit.json", []byte(text), 0o600))
		save(t, 0, "import edit.json --slot", name)
		want.Meta.Slot = name
		assert.Equal(t, want, read(t, name))
	}
}

func TestWrongImportIsRefusedWithItsPlace(t *testing.T) {
	setUp(t)
	exported := save(t, 0, "export auto")
	for _, c := range []struct{ old, new, want string }{
		{`"X":3,`, `"X":3,,`, `^error: edit.json:7:\d+: at /records/2/state/At: invalid character`},
		{`"X":3,`, `"X":3,"X":4,`, `edit.json:7:\d+: at /records/2/state/At/X: duplicate`},
		{`"Inf"`, `"Infinite"`, `edit.json:5:\d+: at /records/0/state/Speed/\$float: want "NaN"`},
		{`"Zoë"`, "\"Zo\xeb\"", `edit.json:5:\d+: at /records/0/state/Name: invalid UTF-8`},
		{twinID.String(), strings.ToUpper(boxID.String()), `edit.json:7:1: at /records/2: .* also that of the record on line 6`},
		{twinID.String(), "b0c5", `edit.json:7:\d+: at /records/2/id: "b0c5" is not a SaveID`},
		{`,"state":{"At":{"X":1,"Y":2}}`, ``, `edit.json:6:1: at /records/1: the record has no "state"`},
		{`"type":"hero"`, `"typ":"hero"`, `edit.json:5:\d+: at /records/0/typ: unknown key`},
		{`"seq":4812`, `"seq":"x"`, `edit.json:3:\d+: at /meta: .*seq`},
		{`"records"`, `"recrods"`, `edit.json:4:\d+: at /recrods: unknown key`},
		{"\n]}\n", "", `edit.json:7:\d+: .*unexpected EOF`},
		{"\n]}\n", "\n]}\n{}", `edit.json:9:1: more text follows`},
		{exported, `{"slot":"a"}`, `it has no "records"`},
		{exported, ``, `edit.json:1:1: this is not an exported slot`},
	} {
		require.Contains(t, exported, c.old)
		require.NoError(t, os.WriteFile("edit.json", []byte(strings.Replace(exported, c.old, c.new, 1)), 0o600))
		assert.Regexp(t, c.want, save(t, 2, "import edit.json --slot new"))
		assert.NoFileExists(t, store.Path("new"))
	}
	save(t, 2, "import absent.json --slot new")
	save(t, 2, "import data --slot new")
}

func TestNothingIsOverwrittenUnasked(t *testing.T) {
	original := setUp(t)
	require.NoError(t, os.WriteFile("edit.json", []byte(strings.Replace(save(t, 0, "export auto"), "Zoë", "Ann", 1)), 0o600))
	assert.Contains(t, save(t, 2, "import edit.json"), "already exists")
	assert.Contains(t, save(t, 2, "cp auto auto"), "--force")
	assert.Equal(t, original, read(t, "auto"))

	assert.Contains(t, save(t, 0, "import edit.json --force"), "kept as data/saves/auto.db.1.bak")
	assert.Contains(t, save(t, 1, "diff data/saves/auto.db.1.bak auto"), `.Name  "Zoë" → "Ann"`)
	assert.Contains(t, save(t, 0, "rm auto --json"), `"backup":"data/saves/auto.db.2.bak"`)
	save(t, 2, "rm auto")
	save(t, 0, "cp data/saves/auto.db.1.bak auto")
	assert.Equal(t, original, read(t, "auto"))

	save(t, 3, "rm ./edit.json")
	save(t, 2, "rm edit.json --dir data")
	assert.FileExists(t, "edit.json")
}

func TestSlotIsANameOrAPath(t *testing.T) {
	setUp(t)
	save(t, 0, "cp auto act/1")
	read(t, "act/1")
	save(t, 0, "cp act/1 shared.db")
	require.NoError(t, os.Rename("shared.db", "attachment"))
	save(t, 0, "diff attachment auto")
	assert.Contains(t, save(t, 2, "show gone.db"), "gone")
}

func TestSet(t *testing.T) {
	original := setUp(t)
	for line, want := range map[string]string{
		"--type box --field .At.X --value 1":         "2 records match, such as b0c50000-aaaa (box), b0c50000-aaab (box)",
		"--id ff --field .At.X --value 1":            "no record matches",
		"--id 6f --field .Title --value 1":           "it has no .Title",
		"--id 6f --field .Speed --value fast":        "--value is not JSON",
		"--id 6f --field .Holds --value 3":           ".Holds holds a SaveID and 3 is a whole number",
		"--id b0c50000aaaa --field At.X --value 1.5": "holds a whole number and 1.5 is a float",
		"--field .Name --value Ann":                  "at least one of",
	} {
		assert.Contains(t, save(t, 2, "set auto "+line), want)
	}
	assert.NotContains(t, save(t, 0, "set auto --id 6f --field .Name --value Zoë"), "kept as", "nothing changed")
	assert.Equal(t, original, read(t, "auto"))

	assert.Regexp(t, "^b0c50000-aaaa  box  .At.X  1 → -5\nnot checked.*: box\n.*\nthe old file is kept as data/saves/auto.db.1.bak\n$",
		save(t, 0, "set auto --id b0c50000-aaaa --field .At.X --value -5"))
	assert.Contains(t, save(t, 0, "set auto --type hero --field Name --value 12 --json"), `"from":"Zoë","to":"12"`)
	save(t, 0, "set auto --type hero --field .Speed --value 2")
	save(t, 0, `set auto --type hero --field .Seen[{"Y":0,"X":0}] --value 7 --force`)
	var got hero
	require.NoError(t, state.Decode(read(t, "auto").Records[0].State, &got))
	assert.Equal(t, hero{"12", 2, boxID, map[point]uint64{{1, 2}: math.MaxUint64, {}: 7}, []string{"\xff"}}, got)
	save(t, 0, "cp data/saves/auto.db.1.bak auto -f")
	assert.Equal(t, original, read(t, "auto"))
}

func TestCompletionAndHelp(t *testing.T) {
	setUp(t)
	for line, want := range map[string]string{"show a": "auto\n", "diff auto --dir data au": "auto\n", "show auto --type b": "box\n", "set auto --id 6": heroID.String() + "\n"} {
		out, _ := execute(savecmd.Command(), strings.Fields("__complete save "+line)...)
		assert.True(t, strings.HasPrefix(out, want), "%s: %s", line, out)
	}
	for _, cmd := range savecmd.Command().Commands() {
		assert.Contains(t, save(t, 0, cmd.Name()+" --help"), "Examples:\n  reprise save "+cmd.Name())
	}
}
