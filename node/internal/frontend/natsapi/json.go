package natsapi

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// decode reads a request's body. It refuses unknown fields, one of which could be
// a misspelt condition.
func decode[T any](body []byte) (request T, err error) {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil {
		return request, invalid("the body is not the JSON of a request: %.160q", err.Error())
	}
	if len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
		return request, invalid("the body goes on after its JSON object")
	}
	return request, nil
}

// encode returns the JSON form of one of this package's types.
func encode[T any](v T) json.RawMessage {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		panic(fmt.Sprintf("natsapi: encode %T: %v", v, err))
	}
	return bytes.TrimSpace(b.Bytes())
}
