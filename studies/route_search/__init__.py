"""GTOC1: which planets should a spacecraft pass on its way to strike the asteroid 2001 TW229?"""
