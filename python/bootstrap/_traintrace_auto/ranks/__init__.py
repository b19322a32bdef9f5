"""What each rank counts, and how another process of its pod reads that.

    training thread     hooks ─▶ counters ─────────────────────────────┐
                                    │ events                           ▼
    a thread of ours             sampler ─▶ ledger, pace, recorder ─▶ board ─▶ Reader
                                                                  a mapped file    the reporter

The training thread only stores numbers. Everything that is worked out from them is worked out on
another thread, and whatever must survive a held GIL or a crash is on the board at once.
"""
