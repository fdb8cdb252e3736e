package bus

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/nats-io/nats.go"
)

// Gather asks all who listen on subject, and collects their JSON answers until it
// has enough or ctx ends, which is no error. It returns at once, with none, if NATS
// knows that nobody is listening.
func Gather[T any](ctx context.Context, nc *nats.Conn, subject string, question []byte, enough func([]T) bool) ([]T, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	inbox, messages := nc.NewInbox(), make(chan Message)
	sub, err := Listen(nc, inbox, func(m Message) {
		select {
		case messages <- m:
		case <-ctx.Done():
		}
	}, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = sub.Unsubscribe() }() // It fails only once the connection is closed.
	if err := Send(nc, subject, inbox, question); err != nil {
		return nil, fmt.Errorf("the connection to NATS is down: %w", err)
	}

	var answers []T
	for {
		select {
		case m := <-messages:
			if m.NoResponders {
				return nil, nil
			}
			var answer T
			if err := json.Unmarshal(m.Data, &answer); err != nil {
				return answers, fmt.Errorf("read an answer on %s: %w", subject, err)
			}
			if answers = append(answers, answer); enough(answers) {
				return answers, nil
			}
		case <-ctx.Done():
			return answers, nil
		}
	}
}
