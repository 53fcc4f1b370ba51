"""The stages that make factors of sequences into recommendations.

followers and popularity read the counts and the log; catalog and new_items add a catalogue;
held_out and tuning fit the score's weights on a second, throwaway model. stages runs them all.
"""
