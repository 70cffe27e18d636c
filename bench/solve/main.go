// Solve has the explorer play each Sokoban level of a folder, one file to a level, and verifies each find.
//
//	make build && go -C bench run ./solve [--for 10s] FOLDER
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

func main() {
	limit := flag.Duration("for", 10*time.Second, "how long each level is played")
	program := flag.String("program", "../bin/sokoban", "Sokoban's `binary`")
	flag.Parse()
	levels, _ := filepath.Glob(filepath.Join(flag.Arg(0), "*.*")) // a bad pattern finds none
	if len(levels) == 0 {
		log.Fatal("name a folder of levels")
	}
	var solved, tried int
	var spent, slowest time.Duration // on the levels that were not solved; on one that was
	for _, level := range levels {
		began := time.Now()
		tries, ok, err := solve(*program, level, *limit)
		if err != nil {
			log.Fatalf("%s: %v", level, err)
		}
		took := time.Since(began)
		if fmt.Printf("%s\tsolved %v\t%d tries\t%v\n", filepath.Base(level), ok, tries, took.Round(time.Millisecond)); ok {
			solved, slowest = solved+1, max(slowest, took)
		} else {
			tried, spent = tried+tries, spent+took
		}
	}
	fmt.Printf("%d of %d solved; with shrinking and verifying, the slowest took %v\n", solved, len(levels), slowest.Round(time.Millisecond))
	fmt.Printf("%.0f tries a second on the others\n", float64(tried)/max(spent.Seconds(), 1))
}

func solve(program, level string, limit time.Duration) (tries int, solved bool, err error) {
	dir, err := os.MkdirTemp("", "solve-")
	if err != nil {
		return 0, false, err
	}
	defer os.RemoveAll(dir)
	out, _ := exec.Command(program, "explore", "--json", "--dir", dir, "--levels", level, "--until", "app.sokoban.solved", "--for", limit.String()).Output() // no find is status 1
	var result struct {
		Tried int
		Found []struct{ Log string }
	}
	if err := json.Unmarshal(out, &result); err != nil || len(result.Found) == 0 {
		return result.Tried, false, err
	}
	return result.Tried, true, exec.Command(program, "replay", "verify", result.Found[0].Log).Run()
}
