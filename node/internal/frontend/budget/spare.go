package budget

// TakeIfSpare is TakeSpare for all of so many bytes, or none.
func (a *Account) TakeIfSpare(bytes int) bool {
	taken := a.TakeSpare(bytes)
	if 0 < taken && taken < bytes {
		a.Give(taken)
	}
	return taken == bytes
}
