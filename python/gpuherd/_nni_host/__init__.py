"""Runs NNI's tuners, advisors and assessors as a client of docs/tuners.md.

NNI's dispatcher takes commands on two threads, where a trial's end can overtake its result. Here the same
dispatcher classes are called on one, in the order of the sweep's events.
"""
