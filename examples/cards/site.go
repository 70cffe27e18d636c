package main

import (
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/examples/cards/briscola"
)

//go:embed page
var files embed.FS

const maxRequest = 1 << 10

// request is the body of every POST.
type request struct {
	Name  string `json:"name"`
	House bool   `json:"house"`
	Key   string `json:"key"` // random, and the same when a request is sent again
}

// ticket is what a player needs to join a table over NATS.
type ticket struct {
	Table    string `json:"table"`
	User     string `json:"user"`
	Password string `json:"password"`
}

// invitation has a ticket if the seat is the asker's already.
type invitation struct {
	From   string  `json:"from"`
	Ticket *ticket `json:"ticket,omitempty"`
}

// site serves the page and the lobby. The game itself is played over NATS.
func site(l *lobby) http.Handler {
	ticketFor := func(id string, seat int) ticket {
		return ticket{id, briscola.Users[seat], l.password(id, briscola.Users[seat])}
	}
	page, _ := fs.Sub(files, "page") // fails only for a malformed name
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(page))

	mux.Handle("POST /tables", l.api(func(r *http.Request, body request) (any, error) {
		id, err := l.create(r.Context(), briscola.Sitting{Seat: 0, Name: body.Name, Claim: l.claim(body.Key)}, body.House)
		return ticketFor(id, 0), err
	}))
	mux.Handle("POST /tables/{id}/invitation", l.api(func(r *http.Request, body request) (any, error) {
		node, err := l.find(r.PathValue("id"), false)
		if err != nil {
			return nil, err
		}
		vacancy, err := briscola.Vacancy.Call(r.Context(), node, briscola.Sitting{Seat: 1, Claim: l.claim(body.Key)})
		if vacancy.Seated {
			return invitation{vacancy.From, new(ticketFor(r.PathValue("id"), 1))}, err
		}
		return invitation{From: vacancy.From}, err
	}))
	mux.Handle("POST /tables/{id}/seat", l.api(func(r *http.Request, body request) (any, error) {
		node, err := l.find(r.PathValue("id"), false)
		if err == nil {
			err = briscola.Sit.Call(r.Context(), node, briscola.Sitting{Seat: 1, Name: body.Name, Claim: l.claim(body.Key)})
		}
		return ticketFor(r.PathValue("id"), 1), err
	}))
	mux.Handle("POST /tables/{id}/open", l.api(func(r *http.Request, _ request) (any, error) {
		_, err := l.find(r.PathValue("id"), false)
		return map[string]string{"websocket": l.server.WebSocketURL()}, err
	}))

	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; connect-src 'self' ws: wss:; frame-ancestors 'none'")
		mux.ServeHTTP(w, r)
	}))
}

// api answers with JSON. The codes of the bus are HTTP's, so a refusal keeps its own.
func (l *lobby) api(handle func(*http.Request, request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body request
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest)).Decode(&body); err != nil {
			http.Error(w, `the body must be short JSON, such as {"name": "Ada"}`, http.StatusBadRequest)
			return
		}
		answer, err := handle(r, body)
		if refusal, ok := errors.AsType[*bus.Error](err); ok {
			http.Error(w, refusal.Text, refusal.Code)
			return
		}
		if err != nil {
			l.log.Error("a request failed", "error", err)
			http.Error(w, "the table could not be opened", http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(answer) // the browser may have left
	}
}
