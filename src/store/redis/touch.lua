-- Writes the key `store` again, unchanged, so that a WAIT on this connection covers every write before it.
Commit.mustWrite = true
return Commit.answer(true)
