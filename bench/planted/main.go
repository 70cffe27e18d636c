// Planted builds the example games with one bug each, and has the explorer and `go test -fuzz` look for it.
// The sources stay as they are, since the bugs come in through an overlay.
//
//	go -C bench run ./planted [--for 1m] [--only TEXT] [--fuzz=false]
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	limit    = flag.Duration("for", time.Minute, "how long each may look for a bug")
	only     = flag.String("only", "", "plant only the bugs whose names have this `text`")
	seed     = flag.Int("seed", 1, "the explorer's seed")
	explorer = flag.Bool("explore", true, "run the explorer")
	fuzzer   = flag.Bool("fuzz", true, "run go test -fuzz")
)

// maxInputs is the most inputs of a find that counts as short.
const maxInputs = 20

// score counts the bugs that were planted, and what came of them.
type score struct{ planted, explored, short, fuzzed, unplanted int }

func main() {
	flag.Parse()
	var s score
	for _, b := range append(bugs, bug{name: "no bug", game: arena}, bug{name: "no bug", game: cards}, bug{name: "no bug", game: colony}) {
		if !strings.Contains(b.game.name+" "+b.name, *only) {
			continue
		}
		fmt.Printf("%s: %s\n", b.game.name, b.name)
		if err := s.hunt(b); err != nil {
			log.Fatal(err)
		}
	}
	if *explorer {
		fmt.Printf("explore: %d of %d found, %d of them in at most %d inputs; %d finds with another cause\n", s.explored, s.planted, s.short, maxInputs, s.unplanted)
	}
	if *fuzzer {
		fmt.Printf("fuzz:    %d of %d found\n", s.fuzzed, s.planted)
	}
}

func (s *score) hunt(b bug) error {
	dir, err := os.MkdirTemp("", "planted-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if b.edits != nil {
		s.planted++
	}
	overlay, err := b.plant("..", dir)
	if err == nil && *explorer {
		err = s.explore(b, dir, overlay)
	}
	if err == nil && *fuzzer {
		err = s.fuzz(b, dir, overlay)
	}
	return err
}

// plant writes the changed files into dir, and returns the overlay that puts them, and the fuzz test, into the module at root.
func (b bug) plant(root, dir string) (overlay string, err error) {
	if root, err = filepath.Abs(root); err != nil {
		return "", err
	}
	rules, harness := filepath.Join(root, b.game.rules), filepath.Join(root, "bench", "planted", "testdata")
	replace := map[string]string{filepath.Join(rules, "planted_test.go"): filepath.Join(harness, b.game.name+"_test.go")}
	for _, e := range b.edits {
		source, copied := filepath.Join(rules, e.file), filepath.Join(dir, e.file)
		text, err := os.ReadFile(cmp.Or(replace[source], source))
		if err != nil {
			return "", err
		}
		if !bytes.Contains(text, []byte(e.from)) {
			return "", fmt.Errorf("%s: %s no longer has %q", b.name, source, e.from)
		}
		if err := os.WriteFile(copied, bytes.Replace(text, []byte(e.from), []byte(e.to), 1), 0o600); err != nil {
			return "", err
		}
		replace[source] = copied
	}
	overlay = filepath.Join(dir, "overlay.json")
	text, _ := json.Marshal(map[string]any{"Replace": replace}) // strings always encode
	return overlay, os.WriteFile(overlay, text, 0o600)
}

func goTool(args ...string) error {
	if out, err := exec.Command("go", append([]string{"-C", ".."}, args...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("go %s: %w\n%s", args[0], err, out)
	}
	return nil
}

// explore searches for ever longer times, since a search does not stop at its first find. A longer
// one has more leads to choose from and longer to shrink, so it goes on until the find is short.
func (s *score) explore(b bug, dir, overlay string) error {
	program := filepath.Join(dir, b.game.name+".exe")
	if err := goTool("build", "-ldflags=-w", "-overlay", overlay, "-o", program, "./examples/"+b.game.name); err != nil {
		return err
	}
	lengths := []time.Duration{*limit / 60, *limit / 12, *limit / 4, *limit}
	if b.edits == nil {
		lengths = lengths[3:]
	}
	for _, length := range lengths {
		var stderr bytes.Buffer
		cmd := exec.Command(program, "explore", "--json", "--dir", dir, "--for", length.String(), "--seed", fmt.Sprint(*seed))
		cmd.Stderr = &stderr
		out, _ := cmd.Output() // a find is status 1
		var result struct {
			Tried int
			Found []find
		}
		if err := json.Unmarshal(out, &result); err != nil {
			return fmt.Errorf("explore: %w\n%s", err, &stderr)
		}
		if i := slices.IndexFunc(result.Found, b.causes); length < *limit && i < 0 {
			continue
		} else if length < *limit && result.Found[i].Inputs > maxInputs {
			fmt.Printf("  explore: found within %v, but in %d inputs\n", length, result.Found[i].Inputs)
			continue
		}
		fmt.Printf("  explore: %d found within %v, and %d tries\n", len(result.Found), length, result.Tried)
		s.count(b, result.Found)
		break
	}
	return nil
}

type find struct {
	What   string
	Inputs int
}

func (b bug) causes(f find) bool { return b.edits != nil && strings.Contains(f.What, b.shows) }

func (s *score) count(b bug, finds []find) {
	var lengths []int
	for _, f := range finds {
		cause := "planted"
		if b.causes(f) {
			lengths = append(lengths, f.Inputs)
		} else {
			cause = "other"
			s.unplanted++
		}
		fmt.Printf("    %s, %d inputs: %s\n", cause, f.Inputs, f.What)
	}
	if len(lengths) > 0 {
		if s.explored++; slices.Min(lengths) <= maxInputs {
			s.short++
		}
	}
}

// fuzz counts any failure as a find. The games with no bug show that the fuzz tests have none of their own.
func (s *score) fuzz(b bug, dir, overlay string) error {
	program := filepath.Join(dir, "fuzz.exe")
	if err := goTool("test", "-c", "-vet=off", "-ldflags=-w", "-overlay", overlay, "-fuzz", "FuzzPlay", "-o", program, "./"+b.game.rules); err != nil {
		return err
	}
	cmd := exec.Command(program, "-test.run", "^$", "-test.fuzz", "FuzzPlay", "-test.fuzztime", limit.String(),
		"-test.fuzzminimizetime", "0x", "-test.fuzzcachedir", filepath.Join(dir, "cache"))
	cmd.Dir = dir
	began := time.Now()
	out, err := cmd.CombinedOutput()
	progress, failure, found := strings.Cut(string(out), "--- FAIL")
	runs := "0"
	if all := execs.FindAllStringSubmatch(progress, -1); all != nil {
		runs = all[len(all)-1][1]
	}
	switch {
	case found:
		fmt.Printf("  fuzz:    found after %v, and %s runs: %.300s\n", time.Since(began).Round(time.Second), runs, strings.Join(strings.Fields(testNames.ReplaceAllString(failure, "")), " "))
		if b.edits != nil {
			s.fuzzed++
		}
	case err != nil:
		return fmt.Errorf("fuzz: %w\n%s", err, out)
	default:
		fmt.Printf("  fuzz:    nothing in %v, and %s runs\n", *limit, runs)
	}
	return nil
}

var (
	execs     = regexp.MustCompile(`execs: (\d+)`)
	testNames = regexp.MustCompile(`.*: FuzzPlay.*`)
)
