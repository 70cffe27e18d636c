package web

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/testkit/browsertest"
	"github.com/reprise/reprise/internal/testkit/processtest"
)

func TestWrongUseSaysWhatToDo(t *testing.T) {
	processtest.NeedGo(t)
	reprise, used := processtest.Build(t, "cmd/reprise"), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(used, indexFile), []byte("mine"), 0o600))
	out := filepath.Join(t.TempDir(), "web")
	for want, args := range map[string][]string{
		"is no name for a game":        {"build", "./testdata/diary", "-o", out},
		"is not a folder":              {"build", "diary", "nowhere", "-o", out},
		"is not a main package":        {"build", "diary", "../../cursor", "-o", out},
		"a game uses package solo":     {"build", "diary", "testdata", "-o", out},
		"holds other files":            {"build", "diary", "testdata/diary", "-o", used},
		"make one with `reprise web b": {"serve", used},
	} {
		result := reprise.Run(t, append([]string{"web"}, args...)...)
		require.Equal(t, 2, result.Code, args)
		require.Contains(t, result.Stderr, want)
	}
	require.NoDirExists(t, out)
}

func TestAnyProgramIsUnpackedAsItWas(t *testing.T) {
	random, programs := rand.New(rand.NewPCG(1, 1)), map[string][]byte{"/empty": nil, "/no-code": []byte("\x00asm\x01\x00\x00\x00\x0a\xff")}
	tricky := []byte{opBranch, opCall, opFirstLoad, opLastStore, opConst64, more, 0xff, 0xff}
	for n := range 200 {
		code := make([]byte, n*n/10)
		for i := range code {
			if code[i] = byte(random.Uint32()); random.IntN(4) > 0 {
				code[i] = tricky[random.IntN(len(tricky))]
			}
		}
		start := binary.AppendUvarint([]byte("\x00asm\x01\x00\x00\x00\x01\x01\x00\x0a"), uint64(len(code)))
		programs[fmt.Sprint("/", n)] = append(append(start, code...), strings.Repeat("\x0b", n%2)...)
	}
	tab := browsertest.Chromium(t).Open(serveOn(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if program, ok := programs[r.URL.Path]; ok {
			_, _ = w.Write(pack(program))
		} else if r.URL.Path != "/" {
			http.ServeFileFS(w, r, pageFiles, "page"+r.URL.Path)
		}
	})))
	tab.Await(`location.protocol === "http:"`)
	for path, program := range programs {
		var got string
		tab.Eval(fmt.Sprintf(`(async () => {
			const streams = (await fetch(%q)).body.pipeThrough(new DecompressionStream("gzip")).pipeThrough(new DecompressionStream("gzip"));
			const program = (await import("/unpack.js")).unpack(await new Response(streams).arrayBuffer());
			const sum = new Uint8Array(await crypto.subtle.digest("SHA-256", program));
			return Array.from(sum, (byte) => byte.toString(16).padStart(2, "0")).join("");
		})()`, path), &got)
		want := sha256.Sum256(program)
		require.Equal(t, hex.EncodeToString(want[:]), got, path)
	}
}
